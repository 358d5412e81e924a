"""What every model family offers. The rest is in `capabilities`, for the families that have it.

Inference only forms linear functions of a model's `estimates` and tests them. It never asks which
family it is serving.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal, TypeVar

from sumsq.arrays import Floats
from sumsq.design.working import Design
from sumsq.errors import ModelError, OptionError
from sumsq.notes import Note, Option, Part, Verb
from sumsq.seam.estimates import Estimates, Stratum
from sumsq.seam.wording import Wording
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows, gather

Question = Literal[
    "coefficients",
    "columns",  # anything that needs every column of the design
    "means",
    "predictions",
    "rows",  # residuals, influence, and the fit as a whole
    "findings",  # one verdict on each term
    "variation",  # how the total sum of squares splits
]


class Model(ABC):
    """A fit of `design` to `dataset`. The defaults suit a model with one set of estimates."""

    dataset: Dataset
    design: Design

    @property
    @abstractmethod
    def estimates(self) -> Estimates:
        """What coefficients, means, contrasts and predictions are formed from."""

    @property
    @abstractmethod
    def observation_sd(self) -> float:
        """The SD of one observation, of average weight, about the fixed part."""

    @property
    @abstractmethod
    def wording(self) -> Wording:
        """What tables, explanations and reports say of the model."""

    @property
    def notes(self) -> tuple[Note, ...]:
        """What every table from this model must say."""
        return self.dataset.notes

    @property
    def occasions(self) -> Sequence[str]:
        """The columns of the fixed factors whose levels each subject passes through."""
        covariance = self.dataset.formula.covariance
        visits = covariance.visit if covariance else ()
        return [each.columns[0] for each in visits if each in self.design.variables]

    def rows(self) -> Rows:
        """Every row that the model sees, in memory: the data's, or ranks or means of them."""
        return gather(self.dataset)

    def listed_rows(self) -> Rows:
        """`rows` in the data's order, in which a mean of rows takes the place of its first."""
        return self.rows()

    def fitted(self, rows: Rows) -> Floats:
        """The model's values for some of its own rows, with their groups' effects if it has any."""
        columns = self.design.encode_cells(rows.cell, rows.basis(self.dataset))
        return self.estimates.coefficients @ columns

    def strata(self, type: int) -> Sequence[Stratum]:
        """What the table of terms is tested on."""
        return [Stratum(self.estimates)]

    def answering(self, question: Question, factors: Collection[str] = ()) -> "Model":
        """The model to ask, where another form of this one answers better.

        `factors` are the columns whose levels the question must tell apart.
        """
        return self


class Capability(Model):
    """One that some verb cannot do without. A refusal says what that `needs`, and a `remedy`."""

    needs: str
    remedy: tuple[Part, ...]


C = TypeVar("C", bound=Capability)


def need(model: Model, capability: type[C], asked: Option | Verb, *remedy: Part) -> C:
    """The model, which must have the `capability`. A `remedy` replaces the capability's own."""
    if isinstance(model, capability):
        return model
    raise (OptionError if isinstance(asked, Option) else ModelError)(
        asked,
        f" needs {capability.needs}, and this is {model.wording.described}. ",
        *(model.wording.instead or remedy or capability.remedy),
    )
