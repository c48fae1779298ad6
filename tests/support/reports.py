import re

from cropline.reports.content import Picture


def is_legible(result):
    """Whether there are figures, and all their text has 9 points once they are fitted to a page."""
    drawn = [output.svg.decode() for output in result.values() if isinstance(output, Picture)]
    for svg in drawn:
        shrunk = min(1, 11 * 72 / float(re.search(r'width="([\d.]+)pt"', svg)[1]))
        sizes = re.findall(r'font(?:-size)?: [^;"]*?([\d.]+)px', svg)
        if min(map(float, sizes)) * shrunk < 8.99:
            return False
    return bool(drawn)
