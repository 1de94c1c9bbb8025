"""report.html: one file that works offline, and whose size does not follow the data's."""

import shlex
from functools import partial

from gpuboruta import plotting
from gpuboruta.report import correlation, directions, lists, summary, tables, validation
from gpuboruta.report.cautions import cautions
from gpuboruta.report.figures import draw_plots
from gpuboruta.report.methods import CLUMPING, REFERENCES, methods_paragraph
from gpuboruta.report.run import Run
from gpuboruta.report.templates import render

MAX_BYTES = 4_900_000  # under 5 MB, so that it goes through any mail server


def render_page(run: Run) -> str:
    confirmed = run.table.head(run.counts["confirmed"])
    features, loci = tables.feature_table(run), tables.locus_table(run)
    locus_rows = None
    if loci is not None:
        locus_rows = list(zip(loci.first_rows(), loci.values["locus"], strict=False))
    page = partial(
        render,
        "page.html",
        run=run,
        summary=summary,
        validation=validation,
        feature_groups=tables.group_table(run),
        cautions=cautions(run),
        clumping=CLUMPING,
        references=REFERENCES,
        correlation=correlation,
        command=shlex.join(run.command),
        methods=methods_paragraph(run),
        leaders=summary.leaders(run),
        inflation=plotting.inflation_factor(run.selector),
        plots=draw_plots(run),
        loci=loci,
        locus_rows=locus_rows,
        markers=lists.markers(confirmed, run.outcome.get("classes", ())),
        sides=[] if run.has_loci else lists.sides(confirmed, directions.two_classes(run)),
        directions=directions.sentences(run),
        with_others=lists.with_others(confirmed),
        by_blanks=lists.by_blanks(confirmed),
        groups=None if run.has_loci else lists.correlated(confirmed),
        features=features,
        feature_rows=features.first_rows(),
    )
    # The rows for the script get the room that the rest of the page leaves.
    rest = page(rows_json="", n_rows=0).encode(errors="replace")
    rows_json, n_rows = features.as_json(MAX_BYTES - len(rest))
    return page(rows_json=rows_json, n_rows=n_rows)
