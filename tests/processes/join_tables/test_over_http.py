import io

import openpyxl

NOTES = "Notes from Kiel\r\n\r\nParzelle;date;Höhe\r\n007;02/05/2024;1,5\r\n008;02/05/2024;-9\r\n"


def test_field_notes_as_saved_are_joined_and_downloaded(embedded):
    http = embedded.http
    upload = http.post(
        "/datasets",
        files={"file": ("notes.csv", NOTES.encode("cp1252"))},
        data={"date_order": "dmy"},
    )
    assert upload.status_code == 201, upload.text
    assert [column["type"] for column in upload.json()["columns"]] == ["text", "date", "number"]

    job = http.post(
        "/processes/join-tables/execution",
        files={"left": ("flights.csv", "plot,date,note\n007,2024-05-01,=1+1\n008,2024-05-04,ok\n")},
        data={
            "right": upload.json()["id"],
            "left_on": "plot",
            "right_on": "parzelle",
            "max_days": "2",
            "missing_values": "-9",
        },
        headers={"Prefer": "wait=60"},
    )
    assert job.json().get("status") == "successful", job.text
    table = http.get(f"/jobs/{job.json()['jobID']}/results/table", params={"f": "xlsx"})
    header, *rows = openpyxl.load_workbook(io.BytesIO(table.content), data_only=True).active.values
    found = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(row["plot"], row["note"], row["Höhe"], row["days_apart"]) for row in found] == [
        ("007", "=1+1", 1.5, 1),
        ("008", "ok", None, -2),
    ]
