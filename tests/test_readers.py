"""The readers of published formats, on small files and on the real ones."""

import io
import os
import tarfile
from pathlib import Path

import numpy as np
import pytest

from afakit import datasets, evaluation
from afakit.datasets._readers.physionet import stay_means
from afakit.datasets._readers.ts import digest, read_series, read_ts

TS = (
    "# note\n@problemName t\n@seriesLength 9\n@classLabel true a B\n@data\n1,2,?:4,5,6e0:a\n7:8:B\n"
)
REGRESSION_TS = "@problemName t\n@targetLabel true\n@data\n1,2:0.5\n3,4:-2e1\n"


@pytest.mark.parametrize(
    "content",
    [
        TS.encode(),
        TS.replace("\n", "\r\n").encode("utf-8-sig"),
        TS.replace(",", " , ").encode("utf-16"),
    ],
)
def test_a_ts_file_is_read_whatever_its_encoding(tmp_path, content):
    (tmp_path / "plain").write_text(TS)
    (tmp_path / "other").write_bytes(content)
    values, labels = read_ts(tmp_path / "other")
    gap = [np.nan] * 2
    np.testing.assert_array_equal(values, [[[1, 4], [2, 5], [np.nan, 6]], [[7, 8], gap, gap]])
    assert labels.tolist() == ["a", "B"]
    assert digest(tmp_path / "other") == digest(tmp_path / "plain")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TS + "1,2:3", "line 8: a channel or the label is missing"),
        (TS + "1:2:c", "line 8: the label 'c'"),
        (TS + "1,x:2:a", "line 8: could not convert"),
        (REGRESSION_TS + "5,6:high", "line 6: @targetLabel promises a number, not 'high'"),
        ("@classLabel false\n@data\n1,2", "neither @classLabel nor @targetLabel is true"),
        ("1:2:a", "line 1: expected a header"),
        ("@timeStamps true", "time stamps"),
        ("", "no series"),
    ],
)
def test_a_bad_ts_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_ts(tmp_path / "file")


def test_a_ts_file_with_a_target_label_has_numeric_targets(tmp_path):
    train, test = tmp_path / "train", tmp_path / "test"
    train.write_text(REGRESSION_TS)
    test.write_text(REGRESSION_TS.replace("0.5", "0.25"))
    data = read_series([train, test])
    assert data.y.tolist() == [0.5, -20, 0.25, -20]
    assert data.X.to_numpy().tolist() == [[1, 2], [3, 4]] * 2
    assert digest(train) != digest(test)

    test.write_text("@classLabel true a\n@data\n1,2:a")
    with pytest.raises(ValueError, match="has classes, and the other numbers"):
        read_series([train, test])


def test_a_stay_becomes_the_mean_of_what_was_measured(tmp_path):
    stays = {
        "set/9.txt": "00:07,HR,1e2\n00:00,RecordID,9\n48:00,HR,50\n01:00,,7\n"
        "00:00,Weight,-1\n02:00,Weight,80",
        "set/3.txt": "00:00,RecordID,3\n00:00,Weight,-1\n",
    }
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        for name, text in stays.items():
            member, content = tarfile.TarInfo(name), f"Time,Parameter,Value\n{text}".encode()
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    means = stay_means(tmp_path / "set.tar.gz")
    assert means.loc[9].to_dict() == {"HR": 75, "Weight": 80}
    assert means.loc[3].isna().all()


@pytest.mark.parametrize(
    ("name", "shape", "targets", "gaps"),
    [
        ("grid", (10_000, 12), 2, 0),
        ("parkinsons", (195, 22), 2, 0),
        ("spambase", (4601, 57), 2, 0),
        ("heart", (303, 13), 2, 6),
        ("housing", (506, 13), 229, 0),
        ("wine", (4898, 11), 7, 0),
        ("pendigits", (10_992, 16), 10, 0),
        ("melbourne", (1138 + 2319, 24), 10, 0),
    ],
)
def test_a_real_table_has_its_published_size(real_table, name, shape, targets, gaps):
    table = real_table(name)
    assert table.X.shape == shape
    assert len(np.unique(table.y)) == targets
    assert table.X.isna().sum().sum() == gaps


def test_bank_marketing_is_prepared_as_in_sefa(real_table):
    bank = real_table("bank")
    assert bank.X.shape == (45_211, 15)
    assert bank.is_test.sum() == 4522
    assert bank.X.day_of_year[0] == 126  # 5 May, in a leap year
    assert set(bank.X.columns[bank.X.isna().any()]) == {"job", "education", "contact", "poutcome"}
    assert set(bank.X.poutcome.dropna()) == {"failure", "success"}


def test_subjects_prices_and_steps_come_with_their_tables(real_table):
    assert len(set(real_table("parkinsons").subjects)) == 32
    pen = real_table("pendigits")
    assert pen.X.iloc[0, :4].tolist() == [47, 100, 27, 81]
    assert pen.feature_groups["step1"] == ["t1c0", "t1c1"]
    assert pen.is_test.sum() == 3498


def test_heart_has_its_real_shared_costs(real_table):
    heart = real_table("heart")
    problem = evaluation.prepare(heart).problem
    assert heart.shared_costs["blood draw"] == (2.10, ["chol", "fbs"])
    assert problem.full_price == pytest.approx(323.97)
    assert float(problem.first_price.sum()) == pytest.approx(600.57)


def test_a_damaged_download_is_fetched_again(real_table, tmp_path):
    expected = datasets.load("housing", tmp_path).X
    (tmp_path / "housing/housing.data").write_text("1 2 3")
    assert datasets.load("housing", tmp_path).X.equals(expected)
    with pytest.raises(ValueError, match="Did you mean 'housing'"):
        datasets.load("hosing")


@pytest.mark.slow
def test_physionet_drops_17_stays_and_holds_no_outcome(real_table):
    table = real_table("physionet")
    assert table.X.shape == (12_000 - 17, 41)
    assert table.X.isna().to_numpy().mean() == pytest.approx(0.26, abs=0.01)
    assert table.y.mean() == pytest.approx(0.142, abs=0.001)
    assert not {"RecordID", "Survival", "Length_of_stay"} & set(table.X.columns)


@pytest.mark.parametrize(
    ("name", "cases", "steps", "channels"),
    [
        ("BasicMotions", (40, 40), 100, 6),
        ("Chinatown", (20, 343), 24, 1),
        ("GunPoint", (50, 150), 150, 1),
        ("ItalyPowerDemand", (67, 1029), 24, 1),
        ("JapaneseVowels", (270, 370), 29, 12),
    ],
)
def test_the_ts_reader_reads_other_archive_sets(real_table, name, cases, steps, channels):
    folder = Path(os.environ["AFAKIT_DATA_MIRROR"], "uea_extra")
    if not folder.is_dir():
        pytest.skip("needs a mirror folder that holds uea_extra")
    train, test = (read_ts(folder / f"{name}_{side}.ts").values for side in ("TRAIN", "TEST"))
    assert (len(train), len(test)) == cases
    assert (max(train.shape[1], test.shape[1]), test.shape[2]) == (steps, channels)
