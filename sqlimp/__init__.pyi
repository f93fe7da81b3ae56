from .common.errors import CheckFailed as CheckFailed
from .common.errors import SqlimpError as SqlimpError
from .explanation.explain import explain as explain
from .explanation.result import Explanation as Explanation
from .prediction.predict import predict as predict
from .profiles.profile import profile as profile
from .profiles.result import Profile as Profile
from .quality.baseline import baseline as baseline
from .quality.check import check as check
from .quality.monitor import monitor as monitor
from .quality.reports.baseline import Baseline as Baseline
from .quality.reports.check import Check as Check
from .quality.reports.monitor import Monitor as Monitor
from .ranking.rank import rank as rank
from .ranking.result import Ranking as Ranking
from .scorecards.bins import bins as bins
from .scorecards.result import Binning as Binning
from .scoring.catalogue import ColumnScore as ColumnScore
from .selection.result import Selection as Selection
from .selection.select import select as select
from .snippets.to_sql import to_sql as to_sql
from .trees.result import Tree as Tree
from .trees.tree import tree as tree

__version__: str
