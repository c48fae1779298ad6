"""The columns that processes over batches of photographs share."""

from cropline.reports.content import Term

IMAGE_TERMS = {
    "image": Term("Image", "The photograph's file name."),
    "pot": Term("Pot", "The pot's place in its tray."),
    "pots": Term("Pots", "The pots of this image to which the flag applies."),
    "pot_row": Term("Pot row", "The pot's row in the tray, from 1."),
    "pot_column": Term("Pot column", "The pot's column in the tray, from 1."),
    "cover": Term(
        "Cover",
        "The share of the measured part of the image, or of the pot's part, that is plant, from 0 "
        "to 1.",
    ),
    "plant_pixels": Term("Plant pixels", "The number of pixels that were taken as plant."),
    "non_green_share": Term(
        "Share not green",
        "The share of the plant's coloured pixels that are not green, from 0 to 1; it rises as "
        "leaves yellow or redden.",
    ),
    "mm_per_pixel": Term(
        "Millimetres per pixel", "The image's scale, as read from its colour card."
    ),
    "rule": Term("Rule used", "How the plant was told from the ground in this image."),
    "flag": Term("Flag", "A short code for what needs a look; the reason beside it explains it."),
    "flags": Term(
        "Flags", "Short codes for what needs a look, which the reason explains; empty is good."
    ),
    "reason": Term("Reason", "Why the row was flagged."),
}

SCORE_TERMS = {
    "method": Term("Method", "The way of finding the plant that made this mask."),
    "iou": Term(
        "Overlap (IoU)",
        "The area that the mask shares with the correct mask, over the area that either covers; 1 "
        "is a perfect match.",
    ),
    "dice": Term(
        "Overlap (Dice)",
        "Twice the shared area over the sum of both masks' areas; 1 is a perfect match, and it is "
        "never below IoU.",
    ),
    "n": Term("Images", "The number of images that were scored."),
    "mean_iou": Term(
        "Mean overlap", "The mean IoU over the images, from 0 to 1; higher is better."
    ),
    "median_iou": Term("Median overlap", "Half of the images have a higher IoU than this."),
    "q1_iou": Term(
        "Lower quartile of overlap", "A quarter of the images have a lower IoU than this."
    ),
    "q3_iou": Term(
        "Upper quartile of overlap", "A quarter of the images have a higher IoU than this."
    ),
    "pass_rate": Term("Pass rate", "The share of images with an IoU above 0.5; 1 is best."),
    "mean_dice": Term(
        "Mean Dice overlap", "The mean Dice score over the images, from 0 to 1; higher is better."
    ),
}
