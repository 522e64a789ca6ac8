"""The engines' tuning constants. They affect speed and memory, never the set of reducts or the optimum.

No module that defines a kernel imports this one, so a change here recompiles nothing. The few constants
that kernels read stand beside those kernels. A *step* is a kernel's own estimate of its effort, and a unit
of *work* takes about a nanosecond; see `slices`.
"""

from satred.bitsets import bits
from satred.bitsets.bits import Bits

# The shape of a problem

# The fraction of the attributes in an average clause. Above it, LP bounds are weak and search trees shallow.
MAX_SPARSE_DENSITY = 0.14
# A set fits in one word, so search nodes are so cheap that no other engine is tried.
MAX_NARROW_ATTRIBUTES = 64
# Beyond this, search prunes sparse problems poorly, and SAT lists the ties.
MAX_SEARCH_ATTRIBUTES = 400

# Small problems, which a solver finishes before the search kernel would be loaded

# The bound on the reduct count up to which `auto` enumerates with SAT, and each component's overhead in it.
MAX_SAT_REDUCTS = 4000
COMPONENT_OVERHEAD_REDUCTS = 50
# The number of literals up to which `auto` minimizes with HiGHS, and each component's overhead in it.
MAX_ILP_LITERALS = 200
COMPONENT_OVERHEAD_LITERALS = 20

# The portfolio

MILLISECOND_OF_WORK = 1_000_000
# Search needs the clauses as a bit matrix, and copies it at each level.
MAX_SEARCH_MATRIX_BITS = 1 << 27
# The most promising engine runs alone at first, so that easy problems pay for no other.
SECOND_ENGINE_START_WORK = 40 * MILLISECOND_OF_WORK
GRAPH_SEARCH_START_WORK = 10 * MILLISECOND_OF_WORK
# HiGHS joins after this work of the other engines, with uniform and with varied costs, plus that of this many
# of its nodes.
UNIFORM_ILP_START_WORK = 2000 * MILLISECOND_OF_WORK
WEIGHTED_ILP_START_WORK = 500 * MILLISECOND_OF_WORK
ILP_START_NODES = 20
# Extrapolating an engine's progress is trusted up to this multiple of the work so far.
MAX_EXTRAPOLATION_FACTOR = 2
# The share of each engine other than the leading one, whose share is 1.
TRAILING_ENGINE_SHARE = 0.15
# Components take turns of this work, so that at a time limit each has had its part.
WORK_PER_COMPONENT_TURN = 500 * MILLISECOND_OF_WORK
# Engines run side by side after this work, in turns that are long enough to amortize the thread switches.
MIN_PARALLEL_WORK = 50 * MILLISECOND_OF_WORK
WORK_PER_TURN = 20 * MILLISECOND_OF_WORK
# The estimated work of asking the problem for violated clauses, if they are generated on demand.
WORK_PER_QUERY = 3 * MILLISECOND_OF_WORK
# For a non-monotone problem, the time spent on finding any reduct, to report after a timeout.
FALLBACK_REDUCT_SECONDS = 1

# Initial bounds and local search

# The packing bound runs in Python, so it reads only the shortest clauses, up to this many literals.
MAX_PACKING_LITERALS = 30_000
PACKING_LITERALS_PER_ATTRIBUTE = 20
# The greedy set counts each attribute in only this many of the shortest unhit clauses.
MAX_GREEDY_CLAUSES = 1000
# Of a bit matrix, local search starts with the shortest clauses, up to this many literals.
LOCAL_SEARCH_INITIAL_LITERALS = 30_000
# Weights grow by 1, so with a high initial weight a large search descends fully before it diversifies.
CLAUSES_PER_INITIAL_WEIGHT = 50
MAX_INITIAL_WEIGHT = 200
# With this many attributes per clause, part of local search goes to core problems: the attributes that
# they keep of each clause, and the steps that each gets.
MIN_CORE_SEARCH_ASPECT_RATIO = 4
CORE_ATTRIBUTES_PER_CLAUSE = (6, 12, 24)
CORE_STEPS_PER_LITERAL = 4000
# That part, by whether the best set of any core costs at most this much more than the incumbent.
CORE_SEARCH_SHARES = {False: 0.1, True: 0.5}
MAX_CORE_EXCESS_PERCENT = 2
# The steps that rebuilding the state of local search counts for.
LOAD_STEPS_PER_LITERAL = 15
LOAD_OVERHEAD_STEPS = 100_000
# A few milliseconds, so that the deadline is checked often.
LOCAL_SEARCH_STEPS_PER_CALL = 3_000_000
# The steps of one call, which grow between these limits, and the work of a step.
MIN_LOCAL_SEARCH_STEPS = 300_000
MAX_LOCAL_SEARCH_STEPS = 10_000_000
WORK_PER_LOCAL_SEARCH_STEP = 3
# Problems that are solved at once do not pay for local search.
LOCAL_SEARCH_START_WORK = 3 * MILLISECOND_OF_WORK
# It has stalled after twice the work up to its last improvement, plus this, and this per literal.
STALL_WORK = 30 * MILLISECOND_OF_WORK
STALL_WORK_PER_LITERAL = 1000
# A proof is remote if the gap is this many average attributes, and the leading engine is expected to need
# this multiple of the work so far, which must exceed a minimum. Then the incumbent is what the user gets.
MIN_REMOTE_GAP = 5
REMOTE_WORK_FACTOR = 10
MIN_REMOTE_WORK = 100 * MILLISECOND_OF_WORK
# The share of local search: by default, once it has stalled, and while a proof is remote. If both hold, the
# share is proportional to the gap in average attributes, up to the last.
LOCAL_SEARCH_SHARE = 0.3
STALLED_LOCAL_SEARCH_SHARE = 0.05
REMOTE_LOCAL_SEARCH_SHARE = 6.0
STALLED_SHARE_PER_GAP = 0.3
# Refutations get harder gradually. If the leading engine has spent this multiple of the work that gave its
# bound, that bound is probably the optimum, and local search gets this share to find a set that meets it.
TIGHT_BOUND_WORK_FACTOR = 30
TIGHT_BOUND_LOCAL_SEARCH_SHARE = 0.6

# The Lagrangian relaxation

# With more clauses per attribute, its bound is too weak for its cost.
MAX_RELAXATION_CLAUSES_PER_ATTRIBUTE = 10
# It ends when this many iterations close less than this fraction of the gap.
RELAXATION_PERIOD = 100
RELAXATION_TOLERANCE = 0.01
WORK_PER_RELAXATION_SLICE = 10 * MILLISECOND_OF_WORK

# The search engine

# A task lasts a few milliseconds, so that threads stay balanced and the deadline is checked often.
STEPS_PER_TASK = 10_000_000
# The first task of an enumeration delays the first reduct, so it is this many times shorter.
FIRST_TASK_DIVISOR = 10
# The work of its overhead.
WORK_PER_TASK = 150_000
# The size of a task's output buffer, which bounds the memory of the tasks in flight.
RESULT_WORDS_PER_TASK = 1 << 18
# Tasks for an executor are this many times as large, to amortize their transfer.
EXECUTOR_TASK_FACTOR = 8
# These bound the memory of a search stack. A deeper search returns its open nodes and restarts from them.
MAX_STACK_DEPTH = 200
MAX_ARENA_WORDS = 1 << 23
# The budget increment adapts so that each round takes between these multiples of the previous round's
# work: with less, the earlier rounds would dominate the total, and with more, the last would overshoot.
MIN_ROUND_GROWTH = 2.5
MAX_ROUND_GROWTH = 12
# Smaller rounds are dominated by their overhead.
MIN_MEASURED_ROUND_WORK = 5 * MILLISECOND_OF_WORK
# The first increment is the gap between the bounds divided by this: for clauses, and for pair counts.
CLAUSE_GAP_DIVISOR = 8
PAIR_COUNT_GAP_DIVISOR = 16
# Branch and reduce on graphs: its limit, since each level copies the adjacency matrix; the sizes that a
# round advances; the steps of a slice; and the work of a step.
MAX_GRAPH_VERTICES = 1024
VERTEX_COVER_INCREMENT = 4
GRAPH_STEPS_PER_SLICE = 1_000_000
WORK_PER_GRAPH_STEP = 6
# Testing whether all candidates together reach the target pays only if the remaining budget exceeds the
# cost of this many average attributes.
FEASIBILITY_TEST_DEPTH = 3

# Counting with decision diagrams

# The structure is analyzed at once if the search's nodes are costly or its tree is certainly large.
# Otherwise the search goes first, so that small problems do not load the diagram's kernels.
MIN_ANALYZED_CLAUSE_WORDS = 4000
MIN_ANALYZED_VARIABLES = 48
TASKS_BEFORE_DIAGRAM = 8
# Evidence of structure: an order with narrow cuts, which is sought only in sparse graphs.
MAX_NEIGHBOURS_PER_VARIABLE = 64
MAX_NARROW_WIDTH = 16
MAX_PROMISING_WIDTH = 32
# Other evidence: the clauses outnumber the nodes of their own diagram, which has at least one per variable.
MIN_COMPRESSION_RATIO = 4
MIN_COMPRESSIBLE_CLAUSES_PER_VARIABLE = 8
# Ordering by correlation takes quadratic time and memory in the variables.
MAX_CORRELATED_VARIABLES = 256
# The size of a slice: in recursive calls, and in nodes summed by size.
DIAGRAM_STEPS_PER_SLICE = 100_000
DIAGRAM_VISITS_PER_SLICE = 3_000_000
# In eighths of a search task, slice n costs n, up to this limit: the tables outgrow the processor's cache.
MAX_DIAGRAM_SLICE_COST = 5
# The diagram's credit before the search's next task, and per task from then on. The shares are for a narrow
# order, for other evidence, and for none. The first turn is short, so that a partial count soon exceeds zero,
# and since every component keeps its diagram until all have had that turn.
LARGE_DIAGRAM_SHARE = (15, 400)
EQUAL_DIAGRAM_SHARE = (15, 8)
SMALL_DIAGRAM_SHARE = (-1, 1 / 24)
# Powers of two. A node takes 24 bytes and a cache entry 16. Past the most nodes, only the search continues.
MIN_DIAGRAM_NODES = 1 << 12
MAX_DIAGRAM_NODES = 1 << 24
MAX_DIAGRAM_CACHE_SIZE = 1 << 22
# The same holds past this many 4-byte limbs in the nodes' counts, of which there are two copies.
MAX_DIAGRAM_LIMBS = 1 << 25

# Ties and ranking

# An enumeration restarts when lazily generated clauses have grown by this factor, to prune with them.
CLAUSE_GROWTH_RESTART_FACTOR = 1.1
# A ranking pass that has discarded this many sets restarts, if it can do so with a lower budget.
MAX_DISCARDED_SETS = 20_000
# Its first budget increment is the minimum cost divided by this, since sets multiply fast with the budget.
RANKING_INCREMENT_DIVISOR = 64

# Lazy clauses

# The minimal clauses are built first unless absorbing them takes more steps, of about a nanosecond, than
# this: where the first reduct is awaited or the size is bounded, and where only the final answer counts.
MAX_LISTING_ABSORPTION_STEPS = 50_000_000
MAX_ABSORPTION_STEPS = 1_000_000_000
# Otherwise they are built alongside the search, so that a wrong choice costs a bounded factor: for a share
# of the queries' steps, which they would save, and of the search's, which they would reduce. The latter share
# is larger in a count, which decomposition can shorten exponentially.
BUILD_STEPS_PER_QUERY_STEP = 0.3
BUILD_STEPS_PER_SEARCH_STEP = 0.03
COUNTING_BUILD_FACTOR = 10
# Under a size bound, the pool already prunes most of what all the clauses would.
BOUNDED_QUERY_FACTOR = 0.1
# The maximum size of a leaf's unhit clauses, and the ratio of its critical clauses to that.
MAX_LEAF_UNHIT_WORDS = 4096
LEAF_CRITICAL_FACTOR = 16
# A node with this many unhit clauses is a leaf in any case, if need be with samples of its critical clauses.
MIN_LEAF_CLAUSES = 256
CRITICAL_SAMPLE_CLAUSES = 1024
# The pool starts with the shortest known clauses, and receives the shortest unhit ones of each node.
INITIAL_POOL_CLAUSES = 2000
POOL_CLAUSES_PER_NODE = 20
MAX_POOL_WORDS = 1 << 16

# The SAT engine

# The work between two checks of the deadline: in solving, in loading clauses, and in collecting models.
CONFLICTS_PER_SLICE = 1000
CLAUSES_PER_SLICE = 5000
MODEL_BATCH_SECONDS = 0.05
# The first batch is small, so that the first reducts appear at once.
FIRST_MODEL_BATCH_SIZE = 16
# Blocking clauses slow a solver down, so a cube with more models is split.
MAX_MODELS_PER_CUBE = 500

# MaxSAT

# The work between two suspensions, and its parts. A literal is one that Python passes to the solver.
WORK_PER_SLICE = 2 * MILLISECOND_OF_WORK
WORK_PER_PROPAGATION = 80
WORK_PER_CONFLICT = 5000
WORK_PER_SAT_LITERAL = 130
# The budgets of one SAT call, after which the solver may be suspended. It keeps what it has learnt.
CONFLICTS_PER_MAXSAT_CALL = 1000
PROPAGATIONS_PER_MAXSAT_CALL = 1_000_000
# CaDiCaL replaces MiniSat once a call exhausts a budget. This is the overhead of its calls, in literals.
CADICAL_CALL_LITERALS = 2000
# Its statistics omit inprocessing.
CADICAL_WORK_FACTOR = 2
# The solver starts with this many of the shortest clauses per attribute.
INITIAL_MAXSAT_CLAUSES_PER_ATTRIBUTE = 6
# A stratum spans weights within this ratio.
STRATUM_RATIO = 2
# A clique is extended by the best of at most this many candidates.
MAX_CLIQUE_CANDIDATES = 32
# Totalizers order their inputs by a search in Python over the shortest clauses, up to this many literals.
MAX_LOCALITY_LITERALS = 50_000
# Minimizing a core takes a SAT call per literal.
MAX_MINIMIZED_CORE_SIZE = 200
MINIMIZATION_CONFLICTS = 10
# Exhaustion rarely succeeds on some problems, so it has this many attempts, and as many more per success.
EXHAUSTION_CREDIT = 8
EXHAUSTION_CONFLICTS = 100

# The ILP engine

# The work between two suspensions, and that of building the model.
WORK_PER_ILP_SLICE = 20 * MILLISECOND_OF_WORK
WORK_PER_MODEL_LITERAL = 1000
# A round of cuts at the root takes as long as this many nodes.
ILP_ROOT_WORK_FACTOR = 6
# The first model has about this many variables per clause: those with the lowest reduced costs. If its
# optimum is not proved for the others, the next model has that many times as many.
CORE_VARIABLES_PER_CLAUSE = 4
# The model is rebuilt when reduced-cost fixing has divided the number of attributes by this.
MODEL_SHRINK_FACTOR = 2
# The model starts with the shortest clauses, up to this many literals; the rest are added when violated.
# Dense rows slow the LP down and barely raise its bound.
MAX_SPARSE_MODEL_LITERALS = 100_000
MAX_SPARSE_MODEL_LITERALS_PER_VARIABLE = 20
MAX_DENSE_MODEL_LITERALS = 12_000

# The product of the components' reducts

# The approximate size of the batches of all stages together, which keeps the memory constant.
PRODUCT_BUFFER_WORDS = 1 << 20


def is_sparse(clauses: Bits, attribute_count: int) -> bool:
    return int(bits.count_members(clauses).sum()) <= MAX_SPARSE_DENSITY * attribute_count * len(clauses)


def estimate_ilp_node_work(rank: int, literal_count: int) -> int:
    """`rank` is the smaller of the model's row count and variable count."""
    return MILLISECOND_OF_WORK + 60 * literal_count + 5 * rank * rank


def estimate_search_step_work(clauses: Bits, uses_lagrangian: bool) -> float:
    """Steps omit dual ascent, which dominates on dense clauses, and the cache misses of large matrices."""
    return min(8, 1 + clauses.size / 5000) if uses_lagrangian else 2.5
