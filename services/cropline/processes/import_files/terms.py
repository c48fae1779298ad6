"""What the headings and codes in the tables of `import-files` mean."""

from cropline.reports.content import Term

TERMS = {
    "file": Term("File", "The name under which the file was kept."),
    "kind": Term("Kind", "Whether the file holds images, a table or plot boundaries."),
    "images": Term("Images", "The number of images in the file."),
    "bytes": Term("Size", "The file's size in bytes."),
    "sha256": Term(
        "Checksum", "The file's SHA-256 fingerprint, which is the same for an exact copy."
    ),
    "source": Term(
        "Source",
        "The server and the file's name; the rest of the link is hidden, since it may be secret.",
    ),
}
