"""Drawing a design at random."""

from typing import Any

from ssitr import options
from ssitr.arrays import Seed
from ssitr.datasets.random_designs import RandomDesign
from ssitr.datasets.study_designs import StudyDesign
from ssitr.datasets.traits import draw_traits


def random_design(rng: Seed = None, **traits: Any) -> RandomDesign:
    """Draw a design: its size, covariates, outcome, effect, assignment and sampling.

    Parameters
    ----------
    rng : int or Generator, optional
    **traits
        Any attributes of `Traits`, to fix and not draw. `censoring`, `missing`, `surrogate` and
        `study` are off unless given, and True draws one at random.

    Examples
    --------
    >>> design = random_design(0, n=200, p=3, outcome="binary", size="none")
    >>> design.formula
    'y ~ a | x1 + x2 + x3'
    >>> int(design.sample(rng=1)["y"].count())
    200
    >>> design.values(lambda rows: rows["x1"] > 0).round(10).nunique()
    1
    >>> random_design(0, study="multicentre", arms=3).options["cluster"]
    'site'
    """
    generator = options.generator(rng)
    drawn = draw_traits(generator, traits)
    return (StudyDesign if drawn.study else RandomDesign)(drawn, generator)
