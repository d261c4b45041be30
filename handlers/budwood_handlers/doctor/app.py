"""Checks on the GitHub App: its credentials, permissions, installations and deliveries."""

from collections.abc import Iterator

from budwood.base.errors import InputError
from budwood.base.markdown import code, count, listed
from budwood_handlers.doctor.diagnosis import Diagnosis, guarded
from budwood_handlers.github.api import RefusedError, UnavailableError
from budwood_handlers.github.app import App, Identity, Installation
from budwood_handlers.github.manifest import read_manifest
from budwood_handlers.service.settings import AppSettings

_ADDRESS = "For GitHub Enterprise Server, `BUDWOOD_GITHUB_API_URL` is `https://HOST/api/v3`."
_DELIVERY_REMEDIES = {
    401: "Set `BUDWOOD_WEBHOOK_SECRET` to the App's webhook secret, and restart.",
    404: "End the webhook URL in the App's settings with `/webhook`, and start the service.",
}


def examine_app(settings: AppSettings) -> Iterator[Diagnosis]:
    if not settings.has_app:
        remedy = "Run `budwood setup` for one. The command line and the Action need none."
        yield Diagnosis(check="credentials", status="skipped", message="No App is set up.", remedy=remedy)
        return
    app = settings.app()
    identity = _identify(app, settings)
    yield from guarded("credentials", lambda: _credentials(settings, identity))
    installations = app.installations()
    yield _permissions(identity, [each for each in installations if app.accounts.admit(each.owner)])
    yield from _installations(app, identity, installations)
    yield from guarded("deliveries", lambda: _deliveries(app))


def _identify(app: App, settings: AppSettings) -> Identity:
    try:
        return app.identity()
    except RefusedError as error:
        remedy = "Check that `BUDWOOD_APP_ID` and the private key are the same App's, and that the clock is right."
        raise InputError(error.message, remedy if error.status == 401 else f"{remedy} {_ADDRESS}") from None
    except (UnavailableError, ValueError):
        raise InputError(
            f"GitHub's API does not answer at {code(settings.github_api_url)}.",
            f"Check the network. {_ADDRESS} Name a private certificate authority in `REQUESTS_CA_BUNDLE`.",
        ) from None


def _credentials(settings: AppSettings, identity: Identity) -> Iterator[Diagnosis]:
    settings.signing_secret()
    yield Diagnosis(check="credentials", status="ok", message=f"GitHub knows the key as that of {code(identity.slug)}.")


def _permissions(identity: Identity, installations: list[Installation]) -> Diagnosis:
    manifest = read_manifest()
    if lacking := manifest.lacking_in(identity):
        message = f"The App lacks {listed(lacking, 20)}."
        remedy = "Add that under Permissions & events in the App's settings. Each installation then has to accept it."
    elif behind := [each.owner for each in installations if manifest.lacking_in(each)]:
        message = f"The App's newer permissions have not been accepted by {listed(behind)}."
        remedy = "An owner of each account accepts them under Settings, GitHub Apps."
    else:
        return Diagnosis(check="permissions", status="ok", message="The App has all that `app.yml` asks for.")
    return Diagnosis(check="permissions", status="failed", message=message, remedy=remedy)


def _installations(app: App, identity: Identity, installations: list[Installation]) -> Iterator[Diagnosis]:
    def warning(message: str, remedy: str) -> Diagnosis:
        return Diagnosis(check="accounts", status="warning", message=message, remedy=remedy)

    served = [each.owner for each in installations if app.accounts.admit(each.owner) and not each.suspended_at]
    if served:
        yield Diagnosis(check="accounts", status="ok", message=f"It works for {listed(served)}.")
    if not installations:
        yield warning("It is installed nowhere.", f"Install it at {identity.html_url}/installations/new")
    if ignored := [each.owner for each in installations if not app.accounts.admit(each.owner)]:
        yield warning(f"It ignores {listed(ignored)}.", "To work for an account, add it to `BUDWOOD_ALLOWED_ACCOUNTS`.")
    if suspended := [each.owner for each in installations if each.suspended_at]:
        yield warning(f"It is suspended by {listed(suspended)}.", "Lift that under Settings, GitHub Apps.")
    if len(served) > 1 and app.accounts.are_unlimited:
        yield warning(
            f"Anyone can install it, and {count(len(served), 'account')} spend on your model's key.",
            "List those that may in `BUDWOOD_ALLOWED_ACCOUNTS`.",
        )


def _deliveries(app: App) -> Iterator[Diagnosis]:
    last = next(app.attempts(), None)
    if last is None:
        yield Diagnosis(check="deliveries", status="skipped", message="GitHub has sent none lately.")
    elif 200 <= last.status_code < 300:
        message = f"GitHub's last one arrived, at {last.delivered_at:%Y-%m-%d %H:%M} UTC."
        yield Diagnosis(check="deliveries", status="ok", message=message)
    else:
        answer = f"status {last.status_code}" if last.status_code else "no answer"
        remedy = "Start the service, and check that the webhook URL in the App's settings reaches it."
        raise InputError(f"GitHub's last one got {answer}.", _DELIVERY_REMEDIES.get(last.status_code, remedy))
