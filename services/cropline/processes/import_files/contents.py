"""Check a downloaded file, and keep the images that it is or holds."""

from dataclasses import dataclass, field

from cropline.errors import BadInput
from cropline.files import File, JoinedFile
from cropline.formats import archives
from cropline.formats.image_sets import HEAD_BYTES, image_format, is_image_name, zipped_images
from cropline.limits import check_limit
from cropline.processes.import_files.declaration import ImportLink
from cropline.processes.import_files.downloads import require_room
from cropline.processes.steps import Context
from cropline.progress import each

# Workbooks and KMZ files are ZIPs too, and may hold a logo or an icon.
DOCUMENT_PARTS = {"[Content_Types].xml", "doc.kml"}


@dataclass
class Contents:
    """A downloaded file, with the images that it is or holds."""

    file: JoinedFile
    sha256: str = ""
    images: list[tuple[File, bytes]] = field(default_factory=list)  # with their first bytes
    skipped: list[str] = field(default_factory=list)  # the other files in a ZIP of images


def unpack(file: JoinedFile, link: ImportLink, context: Context) -> Contents:
    contents, head = Contents(file), file.head(HEAD_BYTES)
    if link.md5:
        _verify(file.name, "MD5", file.checksum("md5"), link.md5)
    if is_image_name(file.name) and not image_format(head):
        raise BadInput(
            f"'{file.name}' is not a PNG, JPEG or TIFF image. The link may lead to a page for "
            "signing in: check that it downloads the file in a private window of a browser."
        )
    if image_format(head):
        image = context.keep(file.name, file.open())
        contents.images = [(image, head)]
        contents.sha256 = image.sha256  # worked out while storing, which spares reading it again
    else:
        contents.sha256 = file.sha256
    _verify(file.name, "SHA-256", contents.sha256, link.sha256)
    if not contents.images and head.startswith(archives.SIGNATURES):
        _add_zipped_images(contents, context)
    return contents


def _add_zipped_images(contents: Contents, context: Context) -> None:
    name = contents.file.name
    with archives.open_zip(contents.file, "max_unpacked_bytes") as archive:
        members, others = zipped_images(archive, name)
        if not members or DOCUMENT_PARTS & set(others):
            return
        check_limit("max_files", len(members), f"Images in '{name}'")
        require_room(sum(member.file_size for _, member in members), context.free_bytes())
        contents.skipped = others
        for (path, member), _ in each(members, context.progress):
            with archive.open(member) as stream:
                head = stream.read(HEAD_BYTES)
            contents.images.append((context.keep(path, archive.open(member)), head))


def _verify(name: str, algorithm: str, found: str, expected: str | None) -> None:
    if expected and found != expected.lower():
        raise BadInput(
            f"'{name}' has the {algorithm} {found}, not {expected.lower()}. It is another file "
            "than you meant, or was damaged before it was fetched."
        )
