import lifelines
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from mdoc.cli import main
from mdoc.tables import read_numbers, read_table
from tests.training.cohort.tables import FIXTURES, KNOWN, clinic, metrics, save, synthetic, with_causes
from tests.training.report.printing import assert_prints_whole

pytestmark = pytest.mark.slow


def coded(columns):
    """The outcome as 2 and 1, which no run guesses."""
    return columns | {"cancer": [1 + event for event in columns["cancer"]]}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    timed = "--time", "months", "--event", "cause", "--yes", "cancer", "--competing", "other", "--folds", 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        for command, columns, options in (
            ("classify", coded(clinic()), ("--outcome", "cancer", "--yes", 2, "--models", "logistic")),
            ("survival", with_causes(), (*timed, "--models", "cox")),
            ("nomogram", with_causes(), (*timed, "--models", "cox", "--resamples", 10)),
        ):
            arguments = (
                command,
                save(folder / f"{command}.csv", columns),
                *KNOWN,
                *options,
                "--out",
                folder / command,
            )
            assert main(["cohort", *map(str, arguments)]) == 0
    return folder


def risks_from_predict(cohort_command, model, table, column):
    return np.array(read_numbers(read_table(cohort_command("predict", model, table).out.encode()), column))


def test_a_classifier_is_tested_on_the_risks_that_predict_gives(runs, tmp_path, cohort_command):
    other = clinic(seed=1) | {"sex": ["F", "m", "M"] * 100}
    table, event = save(tmp_path / "o.csv", coded(other)), np.array(other["cancer"])
    cohort_command("validate", runs / "classify", table, "--out", tmp_path / "test")
    result, risk = (
        metrics(tmp_path / "test"),
        risks_from_predict(cohort_command, runs / "classify", table, "risk"),
    )
    assert result["auc"] == pytest.approx(roc_auc_score(event, risk))
    slope = sm.Logit(event, sm.add_constant(logit(risk))).fit(disp=False).params[1]
    assert result["calibration_slope"] == pytest.approx(slope, abs=1e-3)
    assert result["subgroups"]["sex"]["F"]["auc"] == pytest.approx(roc_auc_score(event[::3], risk[::3]))
    assert ([len(each) for each in result["subgroups"].values()], result["warnings"]) == ([3, 2], [])


def test_a_survival_model_is_tested_under_other_headers_and_another_unit(runs, tmp_path, cohort_command):
    other = with_causes(300, seed=1)
    risk = risks_from_predict(
        cohort_command, runs / "survival", save(tmp_path / "o.csv", other), "risk_by_5_years"
    )
    months, cause = np.array(other.pop("months")), np.array(other["cause"])
    other |= {"years followed": (months / 12).tolist(), "Alter": other.pop("age")}
    (tmp_path / "s.toml").write_text('columns.age.source = "Alter"')
    options = (
        "--time",
        "years followed",
        "--study",
        tmp_path / "s.toml",
        "--subgroups",
        "site",
        "--out",
        tmp_path / "test",
    )
    cohort_command("validate", runs / "survival", save(tmp_path / "o.csv", other), *options)
    result = metrics(tmp_path / "test")
    expected = lifelines.utils.concordance_index(
        np.where(cause == "other", 1e6, months), -risk, cause == "cancer"
    )
    assert (result["c_index"], result["competing_events"]) == (
        pytest.approx(expected, abs=1e-4),
        (cause == "other").sum(),
    )
    five_years = result["horizons"][1]
    assert five_years["predicted"] == pytest.approx(risk.mean(), abs=1e-5)
    assert five_years["calibration_slope_interval"][0] < 1 < five_years["calibration_slope_interval"][1]
    assert list(result["subgroups"]["site"]) == ["cheek", "gum", "tongue"]


@pytest.mark.parametrize("command", ["classify", "survival"])
def test_the_training_table_is_no_validation(runs, tmp_path, cohort_command, command):
    printed = cohort_command("validate", runs / command, runs / f"{command}.csv", "--out", tmp_path / "test")
    assert "this is no validation" in printed.err
    assert "on the patients that it was made from" in printed.out
    assert "External" not in (tmp_path / "test/report.html").read_text()


def test_the_training_table_is_refused_as_the_external_one(runs, tmp_path, cohort_command):
    copy = save(tmp_path / "copy.csv", {name: cells[::-1] for name, cells in coded(clinic()).items()})
    options = "--outcome", "cancer", "--yes", 2, *KNOWN, "--external", copy, "--out", tmp_path / "run"
    assert "the same patients" in cohort_command("classify", runs / "classify.csv", *options, status=1).err


def test_the_unit_of_a_time_column_with_another_header_is_never_assumed(runs, tmp_path, cohort_command):
    def observed(columns, *options):
        table = save(tmp_path / "o.csv", columns)
        cohort_command(
            "validate", runs / "survival", table, *options, "--out", tmp_path / "test", "--overwrite"
        )
        return metrics(tmp_path / "test")["horizons"][1]["observed"]

    other = with_causes(300, seed=1)
    expected, years = observed(other), [months / 12 for months in other.pop("months")]
    (tmp_path / "s.toml").write_text('columns.months.source = "FU (years)"')
    assert observed(other | {"FU (years)": years}, "--study", tmp_path / "s.toml") == expected
    assert observed(other | {"FU": years}, "--time", "FU", "--unit", "years") == expected
    arguments = runs / "survival", tmp_path / "o.csv", "--time", "FU", "--out", tmp_path / "again"
    assert "the unit of FU is not known" in cohort_command("validate", *arguments, status=1).err


@pytest.mark.parametrize(("command", "measure"), [("classify", "auc"), ("survival", "c_index")])
def test_a_subgroup_without_events_has_no_figure(runs, tmp_path, cohort_command, command, measure):
    other = coded(clinic(seed=1)) | with_causes(300, seed=1) | {"ward": ["A"] * 297 + ["B", "B", "C"]}
    other["cancer"][-3:], other["cause"][-3:], other["months"][-3:] = [1] * 3, ["alive"] * 3, [2] * 3
    cohort_command(
        "validate",
        runs / command,
        save(tmp_path / "o.csv", other),
        "--subgroups",
        "Ward",
        "--out",
        tmp_path / "test",
    )
    wards = metrics(tmp_path / "test")["subgroups"]["Ward"]
    assert {name: figures[measure] is None for name, figures in wards.items()} == {
        "A": False,
        "B": True,
        "all others": True,
    }


def test_a_slip_leaves_the_age_bands_whole_and_many_unusable_values_are_a_warning(
    runs, tmp_path, cohort_command
):
    other = coded(clinic(seed=1))
    other["age"][0] = "about 60"
    other["site"] = ["lingua" if site == "tongue" else site for site in other["site"]]
    cohort_command("validate", runs / "classify", save(tmp_path / "o.csv", other), "--out", tmp_path / "test")
    result = metrics(tmp_path / "test")
    assert [band["rows"] for band in result["subgroups"]["age"].values()] == pytest.approx(
        [100, 100, 100, 1], abs=2
    )
    assert "a value of age, site could not be used" in result["warnings"][0]


def test_what_cannot_be_validated_is_named(runs, tmp_path, cohort_command):
    def refusal(model, columns, out=tmp_path / "test"):
        return cohort_command(
            "validate", model, save(tmp_path / "o.csv", columns), "--out", out, "--overwrite", status=1
        ).err

    other = coded(clinic(seed=1))
    assert "far outside" in refusal(runs / "classify", other | {"age": [12 * age for age in other["age"]]})
    assert "holds a model" in refusal(runs / "classify", other, runs / "classify")
    del other["red"]
    assert "lacks values for the model's red" in refusal(runs / "classify", other)
    assert "--time and --event" in refusal(FIXTURES / "survival.mdoc-cohort", synthetic(300))
    assert not (tmp_path / "test").exists()


def test_a_format_1_model_is_validated_and_every_report_prints_whole(runs, tmp_path, cohort_command):
    arguments = FIXTURES / "nomogram.mdoc-cohort", save(tmp_path / "s.csv", synthetic(600, seed=9))
    cohort_command(
        "validate", *arguments, "--time", "months", "--event", "cancer", "--out", tmp_path / "test"
    )
    assert metrics(tmp_path / "test")["c_index"] > 0.6
    reports = [tmp_path / "test/report.html", *runs.glob("*/report.html")]
    for report in reports:
        assert all(part in report.read_text() for part in ("Subgroups", "Calibration slope", "TRIPOD+AI"))
    assert_prints_whole(*reports)
