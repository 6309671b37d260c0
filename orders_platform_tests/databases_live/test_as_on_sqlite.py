"""The tests of orders_platform_tests/sync, with each server as the shop."""

from orders_platform_tests.sync.test_commands import test_browsing  # noqa: F401
from orders_platform_tests.sync.test_deletes import test_a_sync_takes_a_soft_delete_and_its_undoing  # noqa: F401
from orders_platform_tests.sync.test_in import *  # noqa: F403
from orders_platform_tests.sync.test_out import *  # noqa: F403
from orders_platform_tests.sync.test_values import *  # noqa: F403
