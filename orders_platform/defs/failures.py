"""Shows a failure that a user can act on by its reason, ahead of any stack trace."""

from collections.abc import Callable, Iterator
from functools import wraps

import dagster as dg

from orders_platform.errors import OrdersError


def reason_first[**Parameters, Item](
    step: Callable[Parameters, Iterator[Item]],
) -> Callable[Parameters, Iterator[Item]]:
    """Logs an OrdersError, and raises it as a Failure. Dagster shows any other error below its own stack trace."""

    @wraps(step)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Iterator[Item]:
        try:
            yield from step(*args, **kwargs)
        except OrdersError as error:
            dg.get_dagster_logger().error(str(error))
            raise dg.Failure(str(error), allow_retries=False) from error

    return run
