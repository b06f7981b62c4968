"""usage: zoo ablate --preset=NAME --train=CORPUS --dev=CORPUS [--rows=A,E] [--seeds=N]

Trains the rows of the paper's Table 3, scaled to the preset, and writes table.md, table.json and chart.png.
The same command goes on where it stopped."""

from pathlib import Path

from absl import flags

from zoo.catalog.locating import short_name
from zoo.cli.run_flags import define_run_flags, run_options, start_frameworks
from zoo.cli.tables import print_table
from zoo.errors import ConfigError
from zoo.training.ablation.report import HEADER
from zoo.training.ablation.rows import choose_rows


def define_flags(values: flags.FlagValues) -> None:
    define_run_flags(values)
    flags.DEFINE_string("output_dir", None, "The study's folder; by default runs/PRESET-ablation.", flag_values=values)
    flags.DEFINE_list("rows", None, "Some of A, B, C, D, E and big; by default all.", flag_values=values)
    flags.DEFINE_integer("seeds", 1, "How many runs of each row, from --seed up.", lower_bound=1, flag_values=values)


def run(values: flags.FlagValues) -> None:
    if not values.preset:
        raise ConfigError("--preset is missing; the paper's table is that of transformer_base_ende.")
    folder = values.output_dir or str(Path("runs", f"{short_name(values.preset)}-ablation"))
    options, rows = run_options(values).replace(output_dir=folder), choose_rows(values.rows)

    cluster = start_frameworks(values, join=False)
    from zoo.training.ablation.study import ablate

    outcomes = ablate(options, rows, values.seeds, cluster)
    print_table(HEADER, (outcome.cells() for outcome in outcomes))
    print(Path(folder, "table.md"))
