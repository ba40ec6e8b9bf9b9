"""What all the layers of one gateway share."""

from ..capacity.memory import ByteBudget
from ..results.handles import Handles
from ..results.stored import StoredResults
from ..storage.claims import Claims
from ..storage.store import Store
from .access import Access
from .admission import Admission
from .budgets import Budgets
from .checks import Checks
from .events import Events
from .limits import Limits
from .stopping import Stopping


class Core:
    """The state of a gateway, from which its layers are made. The store is opened on first use."""

    def __init__(
        self, access: Access, store: Store, limits: Limits, claims: Claims | None = None
    ) -> None:
        self.tools = access.tools
        self.access = access
        self.store = store
        self.limits = limits
        self.claims = claims or Claims(limits.lease_seconds)
        self.checks = Checks(access, limits)
        self.events = Events()
        self.admission = Admission(limits)
        self.bytes_in_flight = ByteBudget(limits.max_bytes_in_flight)
        self.stopping = Stopping()
        self.budgets = Budgets(store)
        self.results = StoredResults(store, limits.result_seconds, limits.result_quota_bytes)
        self.handles = Handles(
            store, limits.handle_seconds, limits.result_quota_bytes, limits.max_file_bytes
        )


class CorePart:
    """A layer, or a helper of one, that needs only the core."""

    def __init__(self, core: Core) -> None:
        self._core = core
