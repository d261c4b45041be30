"""What every process of the service begins with."""

from dataclasses import dataclass

import sqlalchemy as sa
from dbos import DBOS

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.config.operator import Operator, read_environment
from budwood.config.settings import Settings
from budwood.models.choice import choose_models
from budwood.sandbox.launch import choose_sandbox
from budwood_handlers.service.logs import log_as_json, secrets_in_environment
from budwood_handlers.service.settings import AppSettings
from budwood_handlers.store.database import open_database
from budwood_handlers.store.inbox import Inbox
from budwood_handlers.store.schema import migrate


@dataclass(frozen=True)
class Setup:
    operator: Operator
    settings: AppSettings
    database_url: str

    @classmethod
    def read(cls) -> "Setup":
        """Read the environment, and from here on log as JSON."""
        operator = read_environment(Operator)
        settings = AppSettings.read(operator.home)
        url = settings.database(operator.home)
        keys = secrets_in_environment()
        keys += [settings.webhook_secret.get_secret_value()] if settings.webhook_secret else []
        log_as_json([*keys, sa.make_url(url).password or ""])
        return cls(operator, settings, url)

    def check_worker(self) -> None:
        """Refuse to start a worker that could only refuse every run."""
        self.settings.app()
        choose_models(self.operator, Settings())
        choose_sandbox(self.operator, may_fall_back=False)

    def prepare_database(self) -> None:
        try:
            self.operator.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"The data folder cannot be made: {code(error)}.", "Set `BUDWOOD_HOME` to a folder."
            ) from None
        database = open_database(self.database_url)
        try:
            migrate(database)
            if inbox := Inbox.beside(database):
                inbox.close()
        except sa.exc.DBAPIError as error:
            raise unusable_database(error) from None
        finally:
            database.dispose()
        DBOS.migrate(self.database_url)


def unusable_database(error: sa.exc.DBAPIError) -> InputError:
    return InputError(
        f"The database cannot be used: {code(error.orig, 300)}.",
        "Check `BUDWOOD_DATABASE_URL`, and that the database exists.",
    )
