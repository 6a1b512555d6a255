"""Reviews as the labelled folder that `flockear train` reads."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from flockear.report.clips import wav_bytes
from flockear.tables import as_cell
from flockear_services.console.folder import Folder
from flockear_services.console.reviews import labelled_clips
from flockear_services.console.sounds import is_playable


def training_files(folder: Folder) -> Iterator[tuple[str, bytes]]:
    """Relative names and contents. A night is one `recording`, so that training keeps it within one split."""
    table = [("file", "label", "recording", "cage")]
    for review in labelled_clips(folder):
        if not is_playable(folder, review.id):
            continue
        name = f"{review.label}/{review.night}/{review.id}.wav"
        table.append((name, review.label, review.night, review.cage or ""))
        yield name, wav_bytes(review.clip.pcm.audio()[:, 0])
    yield "files.csv", b"".join(csv_text(table))


def csv_text(rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """UTF-8 with the mark that Excel needs, and no cell that a spreadsheet would run."""
    yield codecs.BOM_UTF8
    line = io.StringIO()
    writer = csv.writer(line)
    for row in rows:
        writer.writerow(map(as_cell, row))
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()
