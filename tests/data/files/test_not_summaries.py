"""Last rows that match a summary by design are observations."""

import itertools

import pytest

import sumsq as sq

RUNS = zip(
    itertools.product((150, 170), (10, 15), (0.1, 0.2)),
    (59.5, 59.7, 65.2, 64.9, 66.9, 66.9, 72.0, 71.6),
    strict=True,
)
FACTORIAL = "t,p,c,y\n" + "".join(f"{t},{p},{c},{y}\n" for (t, p, c), y in RUNS)
TREATED = "trt,y\na,8.8\na,11.6\na,8.9\nb,9.7\nb,11.5\nb,9.2\nc,10.1\nc,9.7\nc,8.2\n"
SHEETS = {
    "a centre point": FACTORIAL + "160,12.5,0.15,65.9\n",
    "a dose on a line": "conc,od\n1,0.021\n2,0.039\n5,0.101\n12,0.24\n30,0.599\n10,0.2\n",
    "centre points set apart": "t,p,y\n150,10,60.1\n170,10,66.2\n150,20,70.0\n170,20,76.7\n\n"
    + "160,15,68.2\n160,15,68.2\n160,15,68.4\n",
    "a blank": TREATED + "blank,1.1\n",
    "a level called N": "b,trt,y\n1,O,2\n1,P,6\n1,K,5\n1,N,6\n2,O,6\n2,P,6\n2,K,3\n2,N,5\n",
    "initials": "who,pre,post\nAB,1,4\nCK,5,5\nJM,4,3\nRT,1,2\nSD,1,2\n",
}


@pytest.mark.parametrize("name", SHEETS)
def test_every_row_is_kept_without_a_note(name, write):
    frame = sq.read(write(SHEETS[name]))
    assert frame.height == len(SHEETS[name].split()) - 1
    assert not frame.notes


@pytest.mark.parametrize(
    ("above", "row"),
    [(FACTORIAL, "160,12.5,0.15,65.8375"), (TREATED, "SD,1.17"), (TREATED, ",1.16952")],
)
def test_the_same_sheets_lose_a_true_summary(above, row, write):
    assert sq.read(write(above + row + "\n")).height == above.count("\n") - 1


@pytest.mark.parametrize(("values", "mean"), [((4, 12, 6, 17, 11), 10), ((8, 3, 9, 15, 9), 8.8)])
def test_a_last_subject_called_sd_does_not_hide_the_mean(values, mean, write):
    """The mean of the four rows above that subject is nearly the mean of all five."""

    def read(last):
        rows = map("{},{}\n".format, ["AB", "CK", "JM", "RT", last], values)
        return sq.read(write(f"who,y\n{''.join(rows)}Mean,{mean}\n"))

    frame, usual = read("SD"), read("PW")
    assert frame["y"].to_list() == usual["y"].to_list()
    assert set(usual.notes) <= set(frame.notes) != set()
