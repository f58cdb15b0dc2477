"""Every dialect's parser."""

from trtdebug.parsers.base import Parser
from trtdebug.parsers.dialects.amounts import AmountParser
from trtdebug.parsers.dialects.array_sizes import ArraySizeParser
from trtdebug.parsers.dialects.banners import BannerParser
from trtdebug.parsers.dialects.collector import CollectorParser
from trtdebug.parsers.dialects.debugger import DebuggerParser
from trtdebug.parsers.dialects.engine_tags import EngineTagParser
from trtdebug.parsers.dialects.environment import EnvironmentParser
from trtdebug.parsers.dialects.free_memory import FreeMemoryParser
from trtdebug.parsers.dialects.loss_table import LossTableParser
from trtdebug.parsers.dialects.sanitizer import SanitizerParser
from trtdebug.parsers.dialects.session import SessionParser
from trtdebug.parsers.dialects.statements import StatementParser
from trtdebug.parsers.dialects.trtexec import TrtexecParser
from trtdebug.parsers.dialects.trtexec_samples import SampleTimingParser
from trtdebug.parsers.dialects.xid import XidParser
from trtdebug.parsers.monitors.nvidia_smi_query import QueryParser
from trtdebug.parsers.monitors.nvidia_smi_table import TableParser
from trtdebug.parsers.monitors.tegrastats import TegrastatsParser
from trtdebug.parsers.records import RecordParser
from trtdebug.parsers.text.bug_report import BugReportParser

PARSERS: tuple[type[Parser], ...] = (
    AmountParser,
    ArraySizeParser,
    BannerParser,
    BugReportParser,
    CollectorParser,
    DebuggerParser,
    EngineTagParser,
    EnvironmentParser,
    FreeMemoryParser,
    LossTableParser,
    QueryParser,
    RecordParser,
    SampleTimingParser,
    SanitizerParser,
    SessionParser,
    StatementParser,
    TableParser,
    TegrastatsParser,
    TrtexecParser,
    XidParser,
)
