"""The statistical settings of learning. They are private: users get one model that needs no tuning.

None is needed to read a model. benchmarks/settings.py halves and doubles those of the default one.
"Scores" are rows times classes, which is what most of the work grows with.
"""

from dataclasses import dataclass
from math import isqrt


@dataclass(frozen=True)
class Penalty:
    """A term's weight w costs ½·l2·w² + l1·w."""

    l2: float
    l1: float = 0.0


@dataclass(frozen=True)
class Sampling:
    """How many rows each step of a fit sees."""

    rows_for_kinds: int = 20_000  # a column filled in one row of a thousand still shows its kind
    cells_for_kinds: int = 10_000_000  # 80 MB as numbers, which bounds a wide table's sample
    min_rows: int = 4_000  # however wide the table: fewer rows cannot stack a hundred terms
    max_bytes: int = 260_000_000  # for the rows that `auto` and `counts` plan and boost on
    stacked_rows: int = 24_000  # 200 for each of the most weights that a plan has
    stacked_scores: int = 100_000
    long_scores: int = (
        24_000  # on a long table, whose counts are sure and whose trees mend the rest
    )
    min_long_rows: int = 8_000
    unboosted_scores: int = 300_000  # the same, with so many classes that no boosting follows


@dataclass(frozen=True)
class Curves:
    """A number is read at up to three widths, which are in ranks from 0 to 1."""

    coarse_bins: int = 32  # several to each width
    fine_bins: int = 256  # a spike gets a bin of its own
    trend_width: float = 0.15
    bump_width: float = 0.04
    bump_pseudo_counts: float = 10.0
    spike_pseudo_counts: float = 20.0  # a finer reading has fewer rows to go by
    min_rows_for_spikes: int = 1_000  # with fewer, a fine bin of under four rows overfits


@dataclass(frozen=True)
class Selection:
    """Which columns take part in which terms. The bounds keep the work near linear."""

    penalty: Penalty = Penalty(3.0)
    # Times its l2. Evidence that nearly settles the class needs large weights, and is seldom luck.
    least_strictness: float = 0.7
    most_strictness: float = 4.2
    false_discovery_rate: float = 0.15  # among the columns that get a weight of their own
    noise_above_zero: float = 0.4  # noise scores above s with a chance of this × exp(−s / 2)
    noisy_columns: int = 20  # so many doubtful columns blur a term that reads them all together
    own_weights: int = 80
    own_weight_scores: int = 8_000_000  # times columns, with hundreds of classes: 200 MB
    shared_weights: int = 3  # for all the other columns
    linear_coordinates: int = 300
    linear_levels: int = 32
    gaussian_columns: int = 64
    tree_columns: int = 128
    min_rows_to_cross: int = 40  # with fewer, crossing doubles the time and gains little

    def strictness(self, unexplained: float, weights: int) -> float:
        """The penalty spreads trust among weights that overlap, so a lone one needs the least."""
        need = unexplained * (1 - 1 / max(weights, 1))
        return self.least_strictness + (self.most_strictness - self.least_strictness) * need


@dataclass(frozen=True)
class RandomTrees:
    """The forest of a table that is not long."""

    bins: int = 32  # which such a table's boosted trees read too
    max_rows: int = 24_000  # of a table that can be boosted
    floor: float = 0.04  # of a class's prior, below which the forest does not put it
    usual_teams: int = 16  # a held-out row then averages 16 trees
    max_teams: int = 32  # on a few rows more trees cost little, and catch more of the rare cases
    cheap_placings: int = 50_000  # rows times teams
    max_placings: int = 1_700_000  # the same: no other term takes as long
    column_share: float = 0.7  # tried at a split,
    max_features: int = 24  # up to a bound on the time
    max_leaf_counts: int = 1_000_000  # about the most leaves times classes, over all trees
    max_splits: int = 1_500  # a node is split only if it has one part in so many of the sample

    def teams(self, rows: int) -> int:
        wanted = min(max(self.cheap_placings // rows, self.usual_teams), self.max_teams)
        return max(min(wanted, self.max_placings // rows), 1)


@dataclass(frozen=True)
class Round:
    """One kind of interaction: how many are kept, and how each is binned and smoothed."""

    kept: int
    bins: int
    levels: int
    width: float
    pseudo_counts: float
    max_cells: int = 60_000  # times classes


@dataclass(frozen=True)
class Interactions:
    """The search for pairs and triples."""

    penalty: Penalty = Penalty(10.0, 3.0)  # the best of many candidates looks better than it is
    pairs: Round = Round(40, bins=16, levels=16, width=0.08, pseudo_counts=10.0)
    triples: Round = Round(20, bins=8, levels=16, width=0.1, pseudo_counts=10.0)
    fine_pairs: Round = Round(5, bins=32, levels=32, width=0.025, pseudo_counts=20.0)
    wide_pairs: Round = Round(8, 128, 1_024, width=0.005, pseudo_counts=10.0, max_cells=400_000)
    pairs_extended: int = 8  # to triples
    wide_columns: int = 12  # the strongest so many are crossed with those of many levels
    many_levels: int = 34  # more than `fine_pairs` tell apart, with those for blanks and others
    combined_levels: int = 100_000  # of each code in a combination
    combined_cells: int = 600_000  # times classes, over all combinations: some 4 MB in the file
    combined_score: float = 6.0  # noise scores so much once in fifty times
    # Where residuals agree less than by chance in the mean pair, a good score is mostly luck. Each
    # standard error by which they do so adds so many standard errors to every l1.
    doubt: float = 2.5
    trust: float = 1.0  # the standard errors by which a pair of sure columns starts ahead
    max_tried: float = 4.0  # of `kept`
    min_columns: int = 12
    max_columns: int = 64
    scores_searched: int = 16_000_000  # times pairs
    scores_tried: int = 1_500_000  # times the pairs that are counted, down to half of `kept`
    scores_kept: int = 6_000_000  # times the pairs that are kept, whose evidence takes 48 MB
    few_rows: int = 3_000  # below that, only rougher bins show a pair among much noise


@dataclass(frozen=True)
class Shrinkage:
    """When a plan is cross-validated, to see how much of it was luck."""

    sure_gain: float = 30.0  # nats; the luckiest plans for noise gain about half as much
    folds: int = 5
    enough_rows: int = 4_000  # so many held-out rows settle a scale, and further folds are spared
    max_column_folds: int = 2_500  # so that a very wide table takes at most twice as long
    min_rows_to_give_up: int = 1_000  # independent ones; with fewer, penalties can hide a true gain
    second_chance: float = 2.0  # nats that a plan with no gain must then save on the folds


@dataclass(frozen=True)
class Pace:
    """A long table bears deeper trees and longer steps, and a smaller share chooses its splits."""

    rows: int
    max_depth: int
    learning_rate: float
    subsample: float
    column_share: float = 1.0  # that each tree may test


@dataclass(frozen=True)
class Boosting:
    """Which tables are boosted, and how. These values are for a long one."""

    min_rows: int = 6_000  # a tenth of so many can show what boosting gains
    min_rows_per_class: int = 300
    max_classes: int = 32  # a tree's time and size grow with them
    bins: int = 254  # nearly the most that a tree can read
    folds: int = 10  # one of them decides when to stop
    # Trees start from this share of the counts' evidence. Given all of it, they would find no
    # single column worth a first split, and so miss the interactions below.
    head_start: float = 0.7
    min_columns: int = 4  # that a tree may test, whatever their share
    shortest: Pace = Pace(2**14, max_depth=8, learning_rate=0.24, subsample=0.4)
    longest: Pace = Pace(2**21, max_depth=12, learning_rate=0.6, subsample=0.15)
    l2_regularization: float = 6.0  # added to a leaf's hessians: a leaf of few rows moves little
    min_hessian_to_split: float = 0.5  # on either side: a few rows that are in doubt
    max_iter: int = 200  # rounds, of two trees each
    max_values: int = 400_000  # leaves times classes, over all trees: some 20 MB in a model's file
    n_iter_no_change: int = 5
    tol: float = 3e-4  # of the held-out loss; a slower fall would cost more time than it is worth
    min_scale: float = 0.1  # trees that are believed less are not worth the time to score them

    def suits(self, rows: int, classes: int) -> bool:
        fewest = max(self.min_rows, self.min_rows_per_class * classes)
        return classes <= self.max_classes and rows >= fewest


@dataclass(frozen=True)
class Blend:
    """How far a short table's boosted trees count, beside the other terms."""

    sure_gain: float = 15.0  # nats by which they must beat the class shares; luck gives fewer
    share: float = 0.35  # their weight beforehand, if they are as good as the other terms,
    spread: float = 0.1  # and its standard deviation
    overlap: float = 0.8  # of their weight comes off the others', as a mean of two is too timid
    max_optimism: float = 0.3  # of the others' loss, since a nearly solved table fits few weights


@dataclass(frozen=True)
class Scorecard:
    """A scorecard's bins and points."""

    rows: int = 30_000  # a thousand or more for each bin; fewer with over ten classes
    scores: int = 200_000  # which settle a few hundred points well enough
    max_columns: int = 64  # with points: the most telling alone. A longer card is no longer read.
    penalty: Penalty = Penalty(3.0)
    offset_l2: float = 12.0  # an offset moves a bin's odds by about half, unless many rows say more
    min_evidence: float = 0.005  # nats, or a seventh of a point: with less, a column stays off
    sweeps: int = 10  # over the columns; the weights have done most of the work
    max_bins: int = 6  # beside those for missing or rare levels; more decide no better
    candidate_edges: int = 30  # several for each bin
    min_rows: int = 10  # in a bin, or for a level to be placed by its own shares
    min_share: float = 0.005  # of the rows, in a bin
    max_levels: int = 100  # that are named; a longer list is no longer read
    # What a cut must gain in log likelihood. Chance alone gives the best of many cuts about 3, but
    # far less where the bins must follow one trend. Among sorted levels it gives 0.5 for each.
    free_cut_gain: float = 3.5
    trend_cut_gain: float = 0.2
    cut_gain_per_level: float = 0.5
    min_gain: float = 1.5  # of a number's cuts together, or it stays off the card


@dataclass(frozen=True)
class Updating:
    """How the rows of updates change a model's weights, and when they grow further trees."""

    scores: int = 100_000  # as many as a fit stacks on
    max_classes: int = 100  # a challenger's size grows with their square
    own_weights: int = 100  # further ones keep their proportions, which bounds a wide table's work
    # Standard deviations about the plan, before any update.
    intercept_spread: float = 1.0
    weight_spread: float = 0.2
    relative_spread: float = 0.3  # of a weight's own size
    memory: float = 3_000.0  # nats of labels, over which older rows fade to a third
    sure_lead: float = 15.0  # nats, which luck gives once in three million tries
    much_better: float = 0.05  # of the log loss; a smaller saving moves few decisions
    slack: float = 0.1  # in the trust that evidence deserves; known rows within it save under 5%
    little_flattery: float = 0.02  # nats by which any weights may flatter a row that was counted
    novel: float = 0.85  # of the rows: with so many new, more trust only shows a timid plan
    mostly_new: float = 3.0  # times the old rows: even if all of those come again, trees gain
    stride: int = 8  # of single rows, only one in so many gets the work that can be spared
    large_rows: int = 2_000  # from here on, an update can weigh all the terms, and grow trees
    folds: int = 10  # one of them decides when the trees stop, and whether they stay
    last_share: float = 0.2  # of the rows: the same, in a model that forgets
    handed_over: float = 0.2  # of the evidence, to the new trees, if theirs are nearly all the rows
    trees_gain: float = 2.0  # nats on that fold; by luck, the best round gains about one
    kept_values: int = 400_000  # of earlier trees, beside the new ones
    kept_sets: int = 7  # each is from one fit or update


@dataclass(frozen=True)
class SingleEffects:
    """The prior on how an action's effect varies, and the search under it. Sizes are log odds."""

    largest_size: float = 1.2  # the standard deviation of a large effect
    resolution: float = 2.0  # in standard errors: no smaller size could be told from none
    # What a single effect is beforehand. Kinds with fewer candidates take less evidence.
    single_share: float = 0.45  # a slope, a step or a level of one column
    pair_share: float = 0.25  # the product of two of those
    curve_share: float = 0.1  # a whole column: a smooth curve, or something for each level
    dense_share: float = 0.1  # a little of every column
    baseline_share: float = 0.1  # a slope in the row's log odds without the action
    equal_share: float = 1 / 3  # is dealt evenly to the columns; the rest, by their bearing
    # An action that does anything does it to all alike, or more to some, or cancels out.
    kinds: tuple[float, float, float] = (0.25, 0.6, 0.15)
    least_evidence: float = 0.5  # nats for a single effect, before another is looked for
    sure_evidence: float = 1.0  # before its columns are named
    bins: int = 24
    max_effects: int = 10
    max_sweeps: int = 5
    max_step: float = 2.0
    tolerance: float = 0.01
    ridge: float = 10.0  # on the bins of what all the arms share
    least_size: float = 0.002  # of a lookup that is stored: it moves a probability by 0.05 points
    max_lookups: int = 40

    def sizes(self, information: float) -> list[float]:
        """Equally likely sizes, each half the last, down to what this information can show."""
        halved = [self.largest_size / 2**n for n in range(8)]
        return halved[:3] + [s for s in halved[3:] if s**2 * information >= self.resolution**2]

    def rows(self, width: int) -> int:
        """How many rows of so many cells are held in memory."""
        return max(min(500_000, 12_000_000 // width), 20_000)

    def columns(self, rows: int, directions: int) -> int:
        """How many of the most telling features are searched, since the work is their square."""
        return min(max(isqrt(60_000_000 // (max(rows, 20_000) * directions)), 12), 24)


@dataclass(frozen=True)
class Overlap:
    """When a log is confounded, and when it has not tried an action."""

    sure_gain: float = 15.0  # nats by which the columns foretell the action; luck gives fewer
    named: float = 0.25  # of the strongest predictor's association, for another to be named
    least_propensity: float = 0.02  # of the arm's share, so that no one row swamps an estimate
    hardly: float = 0.01  # of the rows that the arm's share would give
    fewest_expected: float = 15.0  # of those: chance gives none once in three million times
    most_untried: float = 0.05  # of the rows; fewer earn a warning, and move a mean but little
    fewest_rows: int = 10  # of an arm
    imbalance: float = 0.02  # of given propensities, as rounding them may cause
    attrition: float = 0.02  # by which two arms' shares of blank outcomes may differ
    standard_errors: float = 5.0


@dataclass(frozen=True)
class Regression:
    """An amount's scores. Each is the mean of a model for each fold."""

    folds: int = 5
    long_folds: int = 3
    long_rows: int = 15_000  # from here on, two thirds of the rows teach nearly as much as all
    min_rows_held_twice: int = 100
    classes_in_memory: int = 16  # a row takes as much room as a classifier's of so many classes
    min_atom: float = 0.05  # of the rows; a rarer amount moves few quantiles
    knots: int = 5  # the centres at which the errors' shape is counted
    levels: int = 20_000
    waves: int = 12  # of a number's curve; trees add the finer turns
    newton_steps: int = 3
    conjugate_steps: int = 8
    tree_columns: int = 128
    bins_per_root: float = 1.5  # a tree's bins of a number, for each root of the rows
    shortest: Pace = Pace(2**10, max_depth=6, learning_rate=0.2, subsample=0.6)
    longest: Pace = Pace(2**18, max_depth=10, learning_rate=0.2, subsample=0.3)
    l2: float = 5.0  # this and the next are in typical rows' hessians
    min_hessian_to_split: float = 3.0
    max_iter: int = 400
    max_leaves: int = 30_000  # in each fold's trees
    rounds_at_once: int = 5  # between two looks at the held-out rows
    patience: int = 2  # such looks
    tol: float = 1e-3  # nats a row, which for the centre is the share by which errors shrink
    min_gain: float = 2.0  # nats in all; a smaller gain between two looks may be luck


@dataclass(frozen=True)
class Hyperparameters:
    """All that a fit needs."""

    sampling: Sampling = Sampling()
    curves: Curves = Curves()
    selection: Selection = Selection()
    forest: RandomTrees = RandomTrees()
    interactions: Interactions = Interactions()
    shrinkage: Shrinkage = Shrinkage()
    boosting: Boosting = Boosting()
    updating: Updating = Updating()
    short_boosting: Boosting = Boosting(
        min_rows=400,
        min_rows_per_class=50,
        bins=100,
        folds=5,
        head_start=0.0,
        shortest=Pace(2**11, 6, 0.25, 0.6, 0.5),
        longest=Pace(2**14, 8, 0.3, 0.5, 0.7),
        l2_regularization=1.0,
        min_hessian_to_split=0.1,
        max_iter=150,
        n_iter_no_change=4,
        tol=1.5e-3,
    )
    blend: Blend = Blend()
    scorecard: Scorecard = Scorecard()
    regression: Regression = Regression()
    effects: SingleEffects = SingleEffects()
    overlap: Overlap = Overlap()


DEFAULTS = Hyperparameters()
