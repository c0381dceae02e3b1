"""Verovio, as a program: `python -m score_audio.export.report.engraver FOLDER WIDTH FIRST LAST < MusicXML`.

It writes bars FIRST to LAST, counted from 1, as FOLDER/N.svg, a system to a file. In a process of its own it runs
beside the encoding, and a score that crashes it costs only the engraving.
"""

import sys
from pathlib import Path

import verovio

OPTIONS = {
    "inputFrom": "musicxml",
    "pageHeight": 100,  # less than any system, so that each has a page to itself
    "adjustPageHeight": True,
    "pageMarginTop": 30,
    "pageMarginBottom": 50,
    "header": "none",
    "footer": "none",
    "condense": "none",
    "expandNever": True,
    "spacingStaff": 10,
    "svgViewBox": True,
    "svgFormatRaw": True,
    "svgAdditionalAttribute": ["staff@n"],
    "xmlIdSeed": 1,
}


def main(folder: str, width: str, first: str, last: str) -> None:
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions(OPTIONS | {"pageWidth": int(width)})
    toolkit.select({"measureRange": f"{first}-{last}"})
    if not toolkit.loadData(sys.stdin.buffer.read().decode()):
        sys.exit("it cannot read the notation")
    for page in range(toolkit.getPageCount()):
        Path(folder, f"{page}.svg").write_text(toolkit.renderToSVG(page + 1), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
