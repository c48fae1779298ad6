import shutil

import pytest

import cropline
from cropline.errors import BadInput


def test_from_images_to_stress_indicators(embedded, canopy_example, tmp_path):
    images = shutil.copytree(canopy_example / "images", tmp_path / "images")
    cut = min(images.iterdir())
    cut.write_bytes(cut.read_bytes()[:5000])
    client, described = embedded.client, canopy_example / "image_table.csv"
    uploaded = client.upload_images(images)

    masks = client.submit(
        "segment",
        images=uploaded,
        reference_masks=canopy_example / "masks",
        method=["auto", "static"],
    )
    texture = client.submit(
        "canopy-texture", images=uploaded, masks=masks.output("masks"), image_table=described
    )
    structure = client.run("trait-structure", dataset=texture.output("table"))

    assert masks.wait().summary["scores"]["auto"]["mean_iou"] > 0.95
    table = texture.wait().table()
    assert table["flags"].to_list() == ["unreadable"] + [None] * 31
    local = cropline.run("canopy-texture", images=images, image_table=described, outputs=["table"])
    assert table.drop("rule").equals(local["table"].drop("rule"))
    assert "contr" in structure.summary["indicators"] and structure.summary["dropped_rows"] == 1
    assert b"is the best indicator" in structure.read("report")

    curve = client.submit("threshold-curve", images=uploaded, degree=1, outputs=["model"])
    floors = client.run("segment", images=uploaded, model=curve.output("model"), outputs=["table"])
    assert floors.table()["floor"].null_count() == 1

    shutil.copy(cut, cut.with_suffix(".tif"))
    with pytest.raises(BadInput, match="ambiguous"):
        client.submit("canopy-texture", images=images, masks=canopy_example / "masks")
