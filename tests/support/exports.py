"""`stopline export`, without a process of its own."""

from stopline_host.report.export import read_runs, save_csv


def export_runs(paths, out):
    save_csv(read_runs(paths)[0], out)
    return out
