"""The constants of the default method, each with its reason. `objective.py` says what it minimises.

Unless a reason says otherwise, a value was chosen by accuracy on held-out training images.
"""

# The objective

DEFAULT_NEC = 10
"""Concepts on a class's path. Accuracy gains little beyond it, and a reader loses track."""
L1_STRENGTH = 0.006
"""The L1 penalty on a weight at a factor of one, for each class under its branch."""
PHRASE_FACTOR = 6
"""Multiplies a plain phrase's penalty factor, since a long list has many that match by chance."""
HANDICAP = 10
"""Added to the penalty factor on a branch that concepts of a preferred sort tell apart."""
L2_STRENGTH = 0.5
"""Set against the cross-entropy summed over a class's images, so that it fades as they grow."""
STEP_LOSS_SHARE = 0.2
"""The weight of each node's own cross-entropy. Without it only half of the steps agree with their
own reasons. With more, reasons go to the upper steps, which costs accuracy."""
STEP_SHARPNESS = 3
"""Multiplies a node's scores in its own cross-entropy. A step must only rank its branches rightly:
made as sure as a classifier of its own, it would count again the evidence of the steps below."""
LEAST_DEVIATIONS = 1.65
"""A phrase's bar lies at least this many deviations above the classes that lack it, so that one
in twenty of their images passes it."""
PHRASE_RANGE = 6
"""A phrase's score rises by this much from the classes that lack it to the one that shows it most,
which is about as far as the log-odds of an answer do."""

SIGN_RATIO, SIGN_LEAD = 2, 0.2
"""Beside a normal class, a word is a label's sign only if the share of its images that show it is
this many times the share of those without the label, and this much more."""

NORMAL_LEAD = 0.01
"""Where no sign is seen, the normal class scores at least this much above every other."""

# The overall look
LOOK_GAINS, LOOK_AT_CLASS_COUNTS = (2.5, 4), (10, 50)
"""Multiplies the probe beside the reasons, by the number of classes: the least that keeps its
accuracy. A concept is seen or missed all at once, and the more classes there are, the likelier it
is that one of them gains by a false sighting."""
LOOK_GAINS_BESIDE_PLACES, LOOK_FOLDS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8), 3
"""The gains among which folds choose, where the reasons see patches that the probe does not."""
LOOK_SLACK = 0.02
"""The usual gain stands unless it costs more than this in mean cross-entropy. Parts were chosen
on these very images, and one that shows a shop's shelves looks perfect until the shop changes."""
LOOK_RIDGE = 1
"""Steadies the estimate of what the reasons say already, in units of the mean variance."""

# Few images

ENOUGH_WITHOUT_AUGMENTING, AUGMENTED_PER_CLASS = 8, 32
"""A class with fewer images than the first is filled out to the second, with noisy copies."""
AUGMENTED_NOISES, AT_CLASS_COUNTS = (0.45, 0.8), (10, 100)
"""Their noise as a share of the deviation within a class, by the number of classes. With few, it
lies along the few directions between them, where much of it would turn one class into another."""
GUESS_WORTH = 200
"""The guess at the covariance within a class weighs as much as this many images."""
ROUND_SHARE = 0.3
"""The part of the guess that is the same in every direction."""
WITHIN_TO_BETWEEN = 0.5
"""Where no class has two images, the variance within a class is this share of that between them."""
NAME_WORTH, ENOUGH_WITHOUT_NAME = 1.5, 4
"""A class's name weighs about as much as 1.5 images. By 4 it adds too little to encode it."""
NAME_AGREEMENT = 0.25
"""A name counts in full from this cosine with its class, both centred. Good names reach 0.4, and
meaningless ones stay under 0.1."""

# The shape of the tree

FEWEST_CLASSES_TO_GROUP = 7
"""Fewer classes are easier to read side by side, and a group would cost each of them a concept."""

# Which phrases describe a branch

OVER_HALF = 0.5001
"""A phrase must suit most of a branch's classes. Exactly half, after rounding, is not most."""
LEAST_LIFT = 0.2
"""How far a phrase must stand out on a branch, as a share of the phrase that stands out most."""
DENOISED_SHARE = 0.8
"""The part of a phrase's match that is measured only along the directions that phrases share."""
MATCH_WEIGHT = 0.5
"""How much a phrase's plain match with a class counts, beside its rise over the other classes."""
COARSE_WEIGHT, FEW_CLASSES = 2, 30
"""How much the denoised match counts too, and the number of classes at which that has halved.
It sheds chance matches, but also the fine distinctions that many classes need."""
SURE_SHARE, MOST_SURE = 0.005, 25
"""The penalty factor starts to grow once this share of the phrases, or this many, describe a class
better. Without the second, a long list would leave the whole shortlist free of it."""

# Synonyms. These are cosines after the phrases' mean is removed, and were set by reading pairs.

SAME_MEANING = 0.9
"""Two phrases say the same, and only the plainer one stays a candidate."""
CLOSE_MEANING = 0.75
"""Two phrases do not share a branch's list."""
CLOSE_WITH_SHARED_WORDS = 0.4
"""The same, for a phrase whose words are all in the other."""
FEWEST_SHARED_DIRECTIONS, SHARED_DIRECTIONS_PER_ROOT = 20, 1.2
"""How many directions count as shared: that many times the root of the number of phrases."""

# Tables of attributes. These were chosen by truth on the even-numbered bird species of CUB.

SMALLEST_FAMILY, FEWEST_USES_OF_A_VALUE = 5, 3
"""A phrase is a cell of a table if this many share its last word, and this many the rest."""
TABLE_FACTOR = 2.5
"""A table's wrong cells predict nearly as well as its right ones, so its penalties rise by this."""
VISIBLE_WEIGHT, CROWDED_WEIGHT, UNUSUAL_WEIGHT = 3.0, 1.0, 3.5
"""The weights of three guesses at how often a phrase holds, in standard deviations of contrast."""

# Selection

GROWING_ROUNDS, OVERSHOOT = 5, 1.4
"""The lists grow to this share of `nec`, since later concepts make some early ones needless."""
SETTLING_SHARES = (1.15, 1, 1.15, 1, 1)
"""The shares of `nec` in the rounds after that. Growing and pruning again swaps poor concepts for
better ones, and the last round replaces weights that fell to zero."""
REPEAT_COST = 0.5
"""A concept that is on the path already adds nothing to NEC. It is still charged this share of a
new one, since a list is no clearer for repeating it."""

# Effort. These trade time and memory against precision, and barely change a result.

STEPS_PER_ROUND, FINAL_STEPS, TOLERANCE = 5, 150, 1e-5
"""L-BFGS need only rank the candidates during selection. The last solve runs to convergence."""
ENOUGH_PER_CLASS, ENOUGH_IMAGES = 500, 20_000
"""The reasons are fitted on this many images a class, or more up to this total."""
MOST_SCORES = 2**23
"""They are fitted on fewer where branches times images would pass this."""
PHRASES_AT_ONCE = 512
"""So many are scored together. Only the scores of those that are present are kept."""
CURVATURE_DRAWS = 192
"""The images that stand for a branch's Hessian: four for each concept that it is estimated for."""
SCREENED = 48
"""A branch looks closely at this many candidates: those with the steepest gradient."""
BUDGET_CONTENDERS = 2000
"""Under a budget, this many candidates contend for its places."""
PHRASE_SAMPLE = 20_000
"""So many phrases are enough to find the directions that a list shares."""
