import numpy as np
import pandas as pd
import pytest
from pytest import approx

import drodata
from drodata import DataError, Dataset, read_table

CLEAN = "größe,y\n1.5,2\n-3,4.25\n1000,6\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",,\n,,,\n", "\n \n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace(",", separator).replace(".", ",") for separator in ";\t"),
        'größe,y\n"1,5",2\n-3,"4,25"\n1000,6\n',
        "A title\n\n" + CLEAN,
        "A title,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",größe,y\n0,1.5,2\n1,-3,4.25\n2,1000,6\n",
        CLEAN.upper().replace("GRÖSSE", "GRÖßE"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    data = Dataset.from_table(read(content), "y")
    assert [name.lower() for name in data.predictors] == ["größe"]
    assert data.X.join(data.Y).to_numpy().tolist() == [[1.5, 2], [-3, 4.25], [1000, 6]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n1,234,5\n3,4\n", "row 3 has more cells"),
        ("x\ty\n1,234\t2\n", "row 2: '1,234' is ambiguous"),
        ("x;y\n1;2\n1.234;25\n", "row 3: '1.234' is ambiguous"),
        ("x;y\n1,5;2\n1.5;2\n1.234;2\n", "row 4: '1.234' is ambiguous"),
        ("Some prose\nData:  y   x\n 1.5  2\n 2.5  3\n 3.5  1\n", "set apart by spaces"),
        ("x,y\n3 kg,1\n4 kg,2\n", "row 2: '3 kg' is not a number"),
        (b"PK\x03\x04broken", "not a workbook"),
        (b"PAR1\0broken", "Parquet file cannot be read"),
        ("x;y\n1,5;2\nnone;3\n", "row 3: 'none' is not a number"),
        ("Title\n\nx,y\n1,2\n\n?,3\n", "row 6: '\\?' is not a number"),
        ("x,y\n1,2\nNA,NA\n", "row 3: the value is missing"),
        ("x,x,y\n1,2,3\n", "Two columns are called 'x'"),
        ("x,Y,y \n1,2,z\n", "Column 'y'"),
        (bytes(range(256)) * 9, "not a text file"),
    ],
)
def test_an_unclear_file_gets_a_message(read, content, message):
    with pytest.raises(DataError, match=message):
        Dataset.from_table(read(content), "y")


def test_numbers_keep_their_digits(read):
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 2)), columns=["x", "y"])
    assert read(table.to_csv(index=False)).to_numpy() == approx(table.to_numpy(), rel=0, abs=1e-15)


def test_only_the_used_columns_need_to_be_complete(read):
    table = read("x,note,w,y\n1,,1,2\n-200.0,a,1,3\n2,b,,4\n3,c,2,5\n", missing=["-200"])
    data = Dataset.from_table(table, "y", "x", weights="w", drop_missing=True)
    assert (list(data.table.index), list(data.weights), list(data.table.columns)) == (
        [2, 5],
        [1, 2],
        ["x", "note", "w", "y"],
    )


@pytest.mark.parametrize(
    ("name", "shape", "first_response"),
    [("engel", (235, 1, 1), 255.839424594576), ("stackloss", (21, 3, 1), 42), ("linnerud", (20, 3, 3), 191)],
)
def test_examples(name, shape, first_response):
    data = drodata.example(name)
    assert (len(data), len(data.predictors), len(data.responses)) == shape
    assert data.Y.iloc[0, 0] == first_response
    assert data.credit


def test_cobb_and_douglas_data_gives_their_published_function():
    logs = np.log(drodata.example("cobb_douglas").table)
    exponent, constant = np.polyfit(logs["labour"] - logs["capital"], logs["output"] - logs["capital"], 1)
    assert (np.exp(constant), exponent) == approx((1.01, 0.75), abs=0.01)


def test_linear_experiment_has_the_published_moments():
    draw = drodata.linear_experiment(40_000, 20_000, outlier_share=0.5, seed=1)
    noise, test_noise = (
        data.Y.to_numpy() - data.X.to_numpy() @ draw.coef for data in (draw.train, draw.test)
    )
    assert np.cov(draw.train.X.T)[0] == approx(0.7 ** np.arange(8), abs=0.03)
    assert np.cov(noise[: draw.n_outliers].T)[0] == approx([2, 0.5, 0.25], abs=0.06)
    assert np.cov(noise[draw.n_outliers :].T) == approx(np.eye(3), abs=0.04)
    assert np.cov(test_noise.T) == approx(np.eye(3), abs=0.04)


def test_convex_experiment_has_the_published_moments():
    draw = drodata.convex_experiment(20_000, degrees_of_freedom=10)
    assert draw.truth == approx(draw.data.X.abs().sum(axis=1).to_numpy())
    assert (draw.data.Y["y"] - draw.truth).std() == approx(0.2, abs=0.005)
    assert draw.data.X.var().to_numpy() == approx([10 / 8] * 5, abs=0.06)


def test_generators_are_seeded():
    for draw in (
        lambda s: drodata.linear_experiment(seed=s).train,
        lambda s: drodata.convex_experiment(9, seed=s).data,
    ):
        assert draw(3).table.equals(draw(3).table)
        assert not draw(3).table.equals(draw(4).table)
