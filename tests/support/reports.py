import re

from cropline.reports.content import Picture

MOST_WORDS = 120


def opens_briefly(result):
    """Whether a report's findings are two or three whole sentences, which are quickly read.

    None may show a missing value where a figure should be.
    """
    findings = result["summary"]["findings"]
    opening = " ".join(findings)
    sentences = re.split(r"(?<=\.) ", opening)
    return (
        len(sentences) in (2, 3)
        and all(finding.endswith(".") for finding in findings)
        and len(opening.split()) <= MOST_WORDS
        and not re.search(r"\b(nan|inf)\b", opening)
    )


def is_legible(result):
    """Whether there are figures, and all their text has 9 points once they are fitted to a page."""
    drawn = [output.svg.decode() for output in result.values() if isinstance(output, Picture)]
    for svg in drawn:
        shrunk = min(1, 11 * 72 / float(re.search(r'width="([\d.]+)pt"', svg)[1]))
        sizes = re.findall(r'font(?:-size)?: [^;"]*?([\d.]+)px', svg)
        if min(map(float, sizes)) * shrunk < 8.99:
            return False
    return bool(drawn)
