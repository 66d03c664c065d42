"""The constants of the default method, each with its reason. `objective.py` says what it minimises.

Unless a reason says otherwise, a value was chosen by accuracy on held-out training images.
"""

# The objective

DEFAULT_NEC = 10
"""Concepts on a class's path. Accuracy gains little beyond it, and a reader loses track."""
L1_STRENGTH = 0.03
"""The L1 penalty on a weight at a factor of one, for each class under its branch. Less of it
gives more accuracy, and lets more phrases in that match by chance."""
STRICTER_WHILE_CHOOSING = 2
"""Multiplies a phrase's L1 penalty until the last solve. That keeps chance matches out, without
shrinking the weights of the phrases that get in."""
L2_STRENGTH = 0.3
"""Set against the cross-entropy summed over a class's images, so that it fades as they grow."""
STEP_LOSS_SHARE = 0.2
"""The weight of each node's own cross-entropy. Without it only half of the steps agree with their
own reasons. With more, reasons go to the upper steps, which costs accuracy."""
STEP_SHARPNESS = 3
"""Multiplies a node's scores in its own cross-entropy. A step must only rank its branches rightly:
made as sure as a classifier of its own, it would count again the evidence of the steps below."""
LEAST_MAIN_WEIGHT = 0.05
"""A branch's main concept keeps this weight, so that every step has something to show."""

# Noise, and class names

MOST_NOISE, LEAST_NOISE = 1.0, 0.25
"""The noise as a share of the covariance within a class: with one image a class, where it must
stand for all of it, and with very many. It falls with the square root of their number."""
GUESS_WORTH = 200
"""The guess at that covariance weighs as much as this many images."""
ROUND_SHARE = 0.3
"""The part of the guess that is the same in every direction."""
WITHIN_TO_BETWEEN = 0.5
"""Where no class has two images, the variance within a class is this share of that between them."""
NAME_WORTH, ENOUGH_WITHOUT_NAME = 1.5, 12
"""A class's name weighs about as much as 1.5 images. By 12 it adds too little to encode it."""
NAME_AGREEMENT = 0.25
"""A name counts in full from this cosine with its class, both centred. Good names reach 0.4, and
meaningless ones stay under 0.1."""
ENOUGH_WITHOUT_AUGMENTING, AUGMENTED_PER_CLASS = 8, 32
"""Where there are questions, a class with fewer images than the first is filled out to the second.
More copies gain about a point on a hundred classes, at twice the time."""
AUGMENTED_NOISES, AT_CLASS_COUNTS = (0.5, 0.9), (10, 100)
"""Multiplies the noise of those copies, by the number of classes. With few, the guessed noise lies
along the few directions between them, where much of it would turn one class into another."""
DETECTION_NOISES, AT_IMAGE_COUNTS = (0.06, 0.0), (50, 250)
"""A further deviation of every probability, by the number of training images. Among few, an answer
that is never seen can separate the classes by chance, and would displace those that are seen."""
ENOUGH_TO_ANSWER_WITHOUT_NAME = 4
"""From this many images in every class, names add too little to the answers to encode them."""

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
TIE_BREAKING_FACTOR = 0.01
"""Without the describing test, this small factor only says which phrase a branch starts from."""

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
STRICTER_IN_A_TABLE = 1.5
"""Takes the place of `STRICTER_WHILE_CHOOSING`, which on top of that would only cost accuracy."""
VISIBLE_WEIGHT, CROWDED_WEIGHT, UNUSUAL_WEIGHT = 3.0, 1.0, 3.5
"""The weights of three guesses at how often a phrase holds, in standard deviations of contrast."""

# Selection

GROWING_ROUNDS, OVERSHOOT = 5, 1.4
"""The lists grow to this share of `nec`, since later concepts make some early ones needless."""
SETTLING_SHARES = (1.15, 1, 1.15, 1, 1)
"""The shares of `nec` in the rounds after that. Growing and pruning again swaps poor concepts for
better ones, and the last round replaces weights that fell to zero."""
NEARLY_ALL = 0.95
"""Where the penalties leave more of `nec` unused than this allows, they are halved."""
REPEAT_COST = 0.5
"""A concept that is on the path already adds nothing to NEC. It is still charged this share of a
new one, since a list is no clearer for repeating it."""

# Effort. These trade time and memory against precision, and barely change a result.

STEPS_PER_ROUND, FINAL_STEPS, TOLERANCE = 5, 150, 1e-5
"""L-BFGS need only rank the candidates during selection. The last solve runs to convergence."""
ENOUGH_PER_CLASS, ENOUGH_IMAGES = 500, 20_000
"""A fit looks at this many images a class, or more up to this total. All shape the centroids."""
MOST_SCORES = 2**22
"""It looks at fewer where branches times images would pass this. The noise then grows instead."""
CURVATURE_DRAWS = 96
"""The images that stand for a branch's Hessian: twice the concepts that it is estimated for."""
SCREENED = 48
"""A branch looks closely at this many candidates: those with the steepest gradient."""
BUDGET_CONTENDERS = 2000
"""Under a budget, this many candidates contend for its places."""
PHRASE_SAMPLE = 20_000
"""So many phrases are enough to find the directions that a list shares."""
