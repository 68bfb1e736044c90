import pytest

from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.fit import fit
from stopline_host.model import save_model
from stopline_host.report.html import write_report
from support.corridor import at_a_wall
from support.exports import export_runs

resource = pytest.importorskip("resource")


@pytest.mark.parametrize("name", ["model.json", "report.html", "steps.csv"])
def test_a_full_disk_spoils_no_earlier_output_and_leaves_no_draft(tmp_path, name):
    run, path = at_a_wall(shadow=True).save(tmp_path / "1.stoplog"), tmp_path / name

    def write(again):
        if name == "model.json":
            save_model(fit([run], new_weights=again).model, path)
        elif name == "report.html":
            write_report(path, evaluate([run]))
        else:
            export_runs([run], path)

    write(again=False)
    before = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as failure:
            write(again=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    assert path.stem in failure.value.filename
    assert set(tmp_path.iterdir()) == {run, path}
