"""The default segmenter: the net, and the colour rule where that is better."""

from dataclasses import replace

from cropline.methods.segmentation.by_net import by_net
from cropline.methods.segmentation.colour_rule import colour_rule
from cropline.methods.segmentation.names import MIN_AREA, NET_MIN_AREA, SignalName
from cropline.methods.segmentation.other_tissue import add_other_tissue, trim_thin_leaves
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.methods.segmentation.surroundings import stand_on_soil, with_surroundings


def auto(
    photo: Photo, signal: SignalName, floor: float | None, min_area: int | None
) -> Segmentation:
    """Choose a rule for the image. A `floor`, or a signal of brightness, means CfitK-means."""
    net_area = NET_MIN_AREA if min_area is None else min_area
    rule_area = MIN_AREA if min_area is None else min_area
    found = colour_rule(
        photo, signal, floor, rule_area, without_backdrop=lambda photo, _: by_net(photo, net_area)
    )
    if found.rule != "backdrop":
        return found
    # What looks like a backdrop may be a bright bench, under pots that are seen from above.
    if not found.mask.any():
        from_above = by_net(photo, rule_area, found.mask)
        if stand_on_soil(photo, from_above.mask):
            return from_above
    elif stand_on_soil(photo, found.mask):
        return by_net(photo, net_area, with_surroundings(found.mask))
    flags = add_other_tissue(photo, found.mask, rule_area)
    trim_thin_leaves(photo, found.mask)
    return replace(found, flags=found.flags | flags)
