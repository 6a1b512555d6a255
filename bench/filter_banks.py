"""Stores librosa's mel filter banks in the library, so that `analyze` need not import librosa.

python -m bench.filter_banks                      # makes the stored ones anew
python -m bench.filter_banks 320 40 220 5000      # and adds one: transform size, bands, lowest and highest Hz
"""

import click
import numpy as np

from flockear.audio.spectra import STORED_FILTERS, filter_key, librosa_mel_filters


@click.command()
@click.argument("bank", type=(int, int, float, float), required=False)
def main(bank: tuple[int, int, float, float] | None) -> None:
    with np.load(STORED_FILTERS) as stored:
        keys = {*stored, *([filter_key(*bank)] if bank else [])}
    banks = {}
    for key in sorted(keys):
        size, bands, low_hz, high_hz = key.split("_")
        banks[key] = librosa_mel_filters(int(size), int(bands), float(low_hz), float(high_hz))
    np.savez_compressed(STORED_FILTERS, allow_pickle=False, **banks)
    click.echo(f"{STORED_FILTERS}: {', '.join(banks)}")


if __name__ == "__main__":
    main()
