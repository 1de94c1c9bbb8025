"""What becomes of IDs, codes, subjects and sex when the user has not said."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta import GPUBoruta
from gpuboruta.cli import main
from gpuboruta.io import InputError, InputWarning, load_dataset

N = 120
RNG = np.random.default_rng(0)
IDS = [f"S{k:03d}" for k in range(N)]
NOISE = pd.DataFrame(RNG.normal(size=(N, 4)).round(3)).add_prefix("n")
Y = np.arange(N) // 60
SHUFFLE = RNG.permutation(N)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(data, sheet=None, target="y", **options):
    data.to_csv("data.csv", index=False)
    if sheet is not None:
        pd.DataFrame(sheet).to_csv("sheet.csv", index=False)
    return load_dataset(
        "data.csv", target, samples=None if sheet is None else "sheet.csv", **options
    )


def before(frame, **columns):
    return pd.concat([pd.DataFrame(columns), frame], axis=1)


@pytest.mark.parametrize("counter", ["No", "index", "id", "running"])
def test_a_counter_does_not_stand_in_for_ids_that_fail(counter):
    data = before(NOISE, **{counter: range(1, N + 1)}, sample=[f"{name}_RNA" for name in IDS])
    sheet = {counter: range(1, N + 1), "sample": np.array(IDS)[SHUFFLE], "y": Y}
    with pytest.raises(InputError, match=r"'S000_RNA'.*'S\d+'.*--id-column"):
        load(data, sheet)


def test_a_counter_joins_only_when_it_is_named():
    data, sheet = before(NOISE, No=range(N)), {"No": SHUFFLE, "y": Y[SHUFFLE]}
    with pytest.raises(InputError, match=r"row numbers.*--id-column"):
        load(data, sheet)
    assert load(data, sheet, id_column="No").y.tolist() == Y.tolist()


def test_numbers_that_are_called_ids_join():
    assert load(before(NOISE, Id=range(N)), {"id": SHUFFLE, "y": Y[SHUFFLE]}).y.tolist() == list(Y)


def test_a_numbered_header_transposes_nothing():
    data, sheet = NOISE.set_axis(range(4), axis=1).reset_index(names=""), {"id": range(N), "y": Y}
    for options in ({}, {"id_column": "id"}):
        with pytest.raises(InputError, match="--orientation"):
            load(data, sheet, **options)
    assert load(data, sheet, id_column="id", orientation="samples-in-rows").X.shape == (N, 4)
    with pytest.raises(InputError, match="no column '77'"):
        load(data, target="77")


def test_ids_that_disagree_are_not_ranked():
    sheet = {"sample": IDS, "matched_to": np.array(IDS)[SHUFFLE], "y": Y}
    with pytest.raises(InputError, match=r"different results.*--id-column"):
        load(before(NOISE, sample=IDS), sheet)
    assert load(before(NOISE, sample=IDS), sheet, id_column="sample").y.tolist() == Y.tolist()


@pytest.mark.parametrize("name", ["id", "SEQN"])
def test_dates_do_not_stand_in_for_numbers_that_are_meant_as_ids(name):
    ids, days = {name: np.arange(N) + 500}, pd.date_range("2020-01-01", periods=N)
    data = before(NOISE, **ids, date=days)
    with pytest.raises(InputError, match=rf"'{name}'.*'date'.*different results"):
        load(data, {**ids, "y": Y, "date": days + pd.Timedelta(days=9)})
    for dates in (days, days + pd.Timedelta(days=900)):
        found = load(data, {**ids, "y": Y, "date": dates})
        assert found.y.tolist() == Y.tolist() and "date" in found.X


@pytest.mark.parametrize("transposed", [False, True])
def test_losing_most_samples_is_an_error(transposed):
    data = NOISE.set_axis(IDS).T.reset_index() if transposed else before(NOISE, id=IDS)
    sheet = {"id": IDS[40:80], "y": Y[40:80]}
    with pytest.raises(InputError, match=r"lose 80 of 120 samples.*--partial-join"):
        load(data, sheet)
    assert load(data, sheet, partial_join=True).sample_ids == IDS[40:80]


def test_a_sheet_may_list_many_more_samples():
    assert len(load(before(NOISE, id=IDS)[50:70], {"id": IDS, "y": Y}).y) == 20


def test_data_without_a_header_loses_no_sample():
    data = before(NOISE, id=IDS)
    with pytest.raises(InputError, match="the sample 'S000'"):
        load(data[1:].set_axis(data.iloc[0], axis=1), {"id": IDS, "y": Y})


def test_ids_in_a_header_that_nearly_match_are_shown():
    with pytest.raises(InputError, match=r"the header of data.csv.*'s000'.*'S000'"):
        load(NOISE.set_axis([name.lower() for name in IDS]).T.reset_index(), {"id": IDS, "y": Y})


def test_each_file_has_its_own_encoding():
    names = [f"Zürich {k}" for k in range(N)]
    before(NOISE, id=names).to_csv("data.csv", index=False, encoding="utf-8")
    pd.DataFrame({"id": names, "y": Y}).to_csv("sheet.csv", index=False, encoding="cp1252")
    with pytest.raises(InputError, match=r"sheet\.csv is not UTF-8.*--samples-encoding"):
        load_dataset("data.csv", "y", samples="sheet.csv")
    data = load_dataset("data.csv", "y", samples="sheet.csv", samples_encoding="cp1252")
    assert data.sample_ids == names


@pytest.mark.parametrize("name", ["record_id", "No", "ID_code", "patient"])
@pytest.mark.parametrize("joined", [False, True])
def test_a_second_id_is_no_feature(name, joined):
    data = before(NOISE, sample=IDS, **{name: np.arange(N) * 3 + 1000})
    found = load(data, {"sample": IDS, "y": Y}) if joined else load(data.assign(y=Y))
    assert list(found.X.columns) == list(NOISE) and found.sample_ids == IDS


@pytest.mark.parametrize("name", ["Index", "Id", "sample"])
def test_a_measurement_with_an_ids_name_is_a_feature(name):
    assert name in load(NOISE.assign(**{name: RNG.normal(100, 9, N), "y": Y})).X


@pytest.mark.parametrize("words", [["TPM"], ["case", "control"]])
def test_a_row_of_words_in_a_gene_matrix_is_no_gene(words):
    matrix = before(NOISE, unit=np.resize(words, N)).set_axis(IDS).T.reset_index(names="gene")
    with pytest.raises(InputError, match=r"line 2: the row 'unit'.*--ignore.*--categorical"):
        load(matrix, {"id": IDS, "y": Y})
    assert load(matrix, {"id": IDS, "y": Y}, ignore="unit").X.shape == (N, 4)
    assert load(matrix, {"id": IDS, "y": Y}, categorical="unit").X.shape == (N, 5)


@pytest.mark.parametrize(
    ("values", "code", "target"),
    [
        (RNG.normal(50, 9, N).round(1), -999, "y"),
        (RNG.normal(0, 9, N).round(1), 999.9, "y"),
        (RNG.integers(0, 300, N), -99, "y"),
        (Y, -9, "y"),
        (Y, 9, "y=1"),
    ],
)
def test_a_code_for_a_blank_is_no_outcome(values, code, target):
    data = NOISE.assign(y=np.where(np.arange(N) % 10 == 3, code, values))
    with pytest.raises(InputError, match=rf"line 5: 'y' holds {code} in 12.*--na-values"):
        load(data, target=target)
    assert len(load(data, target=target, na_values=[code, float(code)]).y) == N - 12
    assert len(load(data, target=target, real_values=[code]).y) == N


def test_the_range_beside_a_code_is_that_of_all_other_values():
    with pytest.raises(InputError, match=r"holds 999 in 30 sample\(s\), and otherwise 9 to 30"):
        load(NOISE.assign(y=[9, 12, 30, 999] * 30))


@pytest.mark.parametrize(
    "values", [range(N), np.arange(N) % 10, np.arange(N) - 9, Y * 99, np.arange(N) % 5 + 97]
)
def test_nines_among_their_neighbours_are_values(values):
    assert load(NOISE.assign(y=values)).y.tolist() == list(values)


def test_na_as_a_class():
    data = NOISE.assign(y=["NA", "EU", "AS"] * 40)
    with pytest.warns(InputWarning, match=r"40 sample.*'NA'.*--categorical"):
        assert len(load(data).y) == 80
    assert load(data, categorical="y").y.tolist() == data["y"].tolist()
    assert load(data, target="y=NA").y.tolist() == [1, 0, 0] * 40
    assert len(load(NOISE.assign(y=["NA", 1, 2] * 40), categorical="y").y) == 80


@pytest.mark.parametrize("levels", [[0, 1, 2, "3+"], [*range(1, 23), "X", "Y"], ["<1", 1, 2, 3]])
def test_numbered_levels_are_a_category(levels):
    words = np.resize(list(map(str, levels)), N).tolist()
    data = load(NOISE.assign(v=words, y=words))
    assert data.X["v"].tolist() == data.y.tolist() == words


def test_a_word_among_few_numbers_is_still_a_stray():
    with pytest.raises(InputError, match="'unknown' among numbers"):
        load(NOISE.assign(y=[0, 1, 2, "unknown"] * 30))


def visits(name):
    rng, patient = np.random.default_rng(0), np.arange(200) // 4
    noise = pd.DataFrame(rng.normal(size=(50, 30))[patient]).add_prefix("n")
    return before(noise, **{name: patient}, y=rng.integers(2, size=50)[patient])


def test_a_repeated_subject_id_gives_groups():
    data = load(visits("patient_id"))
    assert data.groups.nunique() == 50 and "patient_id" not in data.X
    assert any("used as groups" in note for note in data.notes)
    assert GPUBoruta(random_state=0).fit(data.X, data.y, groups=data.groups).n_features_ <= 1
    assert load(visits("patient_id"), ignore="patient_id").groups is None


def test_the_sheet_may_name_the_subjects():
    table = visits("donor").assign(sample=[f"S{k}" for k in range(200)])
    data = load(table.drop(columns=["donor", "y"]), table[["sample", "donor", "y"]])
    assert data.groups.nunique() == 50


@pytest.mark.parametrize("name", ["store_id", "id", "animal"])
def test_another_repeated_id_is_not_guessed(name):
    with pytest.raises(InputError, match=rf"'{name}'.*--groups.*--categorical"):
        load(visits(name))
    assert name in load(visits(name), categorical=name).X
    assert name not in load(visits(name), groups=name).X


def test_a_few_kinds_of_customer_are_a_feature():
    kinds = np.repeat(["retail", "trade", "state", "school"], N // 4)
    assert "customer" in load(NOISE.assign(customer=kinds, y=Y)).X


def test_two_names_for_the_same_subjects_are_no_choice():
    table = visits("donor").assign(sample=[f"S{k}" for k in range(200)])
    data, sheet = table.drop(columns=["donor", "y"]), table[["sample", "donor", "y"]]
    assert load(data, sheet.assign(patient_id=sheet["donor"] + 900)).groups.name == "donor"
    assert load(data, sheet.assign(visit=np.arange(200) // 2)).groups.name == "donor"


def test_a_subject_id_with_a_few_repeats_is_no_feature():
    data = load(NOISE.assign(patient_id=[*range(N - 2), 3, 4], y=Y))
    assert list(data.X) == list(NOISE)


def test_matched_pairs_are_not_groups():
    assert load(visits("patient_id").assign(y=[0, 1] * 100)).groups is None


def test_a_column_called_iid_brings_no_coding():
    assert load(before(NOISE, IID=IDS, y=[0, 1, 2] * 40)).y.tolist() == [0, 1, 2] * 40


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize("n_moved", [0, 3])
def test_the_fam_columns_of_a_raw_file_are_no_features(case, n_moved):
    fam = pd.DataFrame({"FID": "F", "IID": IDS, "PAT": 0, "MAT": 0, "SEX": Y + 1})
    fam = fam.assign(PHENOTYPE=Y + 1).rename(columns=case)
    raw = pd.concat([fam.iloc[:, n_moved:], NOISE, fam.iloc[:, :n_moved]], axis=1)
    assert list(load(raw, {"IID": IDS, "y": Y}).X.columns) == list(NOISE)
    assert load(raw, target="PHENOTYPE").y.tolist() == Y.tolist()


SEX = np.arange(N) % 2 + 1


@pytest.fixture
def plink():
    """Writes g.bed, whose last ten variants tell the sex, and a trait that follows it."""
    to_bed = pytest.importorskip("bed_reader").to_bed

    def write(last="X", first="1", **properties):
        rng = np.random.default_rng(0)
        counts = rng.binomial(2, 0.4, (N, 40)).astype(float)
        counts[SEX == 1, 30:] = 0
        trait = rng.normal(3 * SEX + 2 * counts[:, 0] + 2 * counts[:, 1]).round(3)
        places = [first] * 30 + [last] * 10
        known = {"iid": IDS, "sex": SEX, "pheno": trait.astype(str), "chromosome": places}
        to_bed("g.bed", counts, properties=known | properties)
        return "g.bed"

    return write


def test_scores_in_plink_files_keep_their_zeros(plink):
    path = plink("2", pheno=["0", "1", "2"] * 40)
    with pytest.warns(InputWarning, match=r"40 sample.*--task"):
        assert len(load_dataset(path).y) == 80
    assert load_dataset(path, task="regression").y.tolist() == [0, 1, 2] * 40


@pytest.mark.parametrize("chromosome", ["X", "chrY", "23"])
def test_sex_is_a_covariate_beside_a_sex_chromosome(plink, chromosome):
    data = load_dataset(plink(chromosome))
    assert data.covariates["sex"].astype(int).tolist() == SEX.tolist()
    assert any("Added 'sex' of g.fam" in note for note in data.notes)


def test_a_sheet_may_give_the_sex(plink):
    sheet = pd.DataFrame({"IID": IDS, "Sex": np.where(SEX == 1, "M", "F"), "y": NOISE["n0"]})
    sheet.assign(male=SEX == 1).to_csv("sheet.csv", index=False)
    path = plink(sex=[0] * N)
    assert list(load_dataset(path, "y", samples="sheet.csv").covariates) == ["Sex"]
    assert list(load_dataset(path, "y", samples="sheet.csv", covariates="male").covariates) == [
        "male"
    ]


@pytest.mark.parametrize(
    ("properties", "options"),
    [
        ({"last": "2"}, {}),
        ({"last": "23", "first": "29"}, {}),
        ({"sex": [1, 0] * 60}, {}),
        ({"pheno": SEX.astype(str)}, {}),
        ({}, {"target": "sex"}),
        ({}, {"ignore": "sex"}),
    ],
    ids=["autosomes", "cattle", "constant", "fixes the target", "is the target", "ignored"],
)
def test_sex_is_not_always_added(plink, properties, options):
    assert load_dataset(plink(**properties), **options).covariates is None


def test_unknown_sex_beside_a_sex_chromosome_is_noted(plink):
    assert any("sex is known" in note for note in load_dataset(plink(sex=[0] * N)).notes)


def test_sex_is_not_added_twice(plink):
    assert list(load_dataset(plink(), covariates="SEX").covariates) == ["sex"]


def test_a_trait_that_differs_by_sex_confirms_nothing_on_x_and_prunes(plink):
    assert main(["select", plink(), "--prune", "--seed", "0", "--out", "out"]) == 0
    table = pd.read_csv("out/features.csv", dtype={"chromosome": str})
    assert set(table.query("decision == 'confirmed'")["chromosome"]) == {"1"}
    assert set(table.query("selected")["feature"]) == {"sid1", "sid2"}
