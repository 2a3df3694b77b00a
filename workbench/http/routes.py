"""The HTTP application: its routes, and what a request must pass to reach them."""

from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from secrets import compare_digest
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyQuery, HTTPAuthorizationCredentials, HTTPBearer
from fastapi_swagger import patch_fastapi
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from ...corpus.records import Utterance
from ...pipeline.labeller import Labeller
from ..model import mention_record
from .messages import (
    Batch,
    Labelled,
    LabelledBatch,
    Mention,
    RasaEntity,
    RasaIntent,
    RasaMessage,
    RasaParse,
    Said,
    Schema,
)

MAX_REQUEST_BYTES = 4_000_000
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


def create_app(
    labeller: Labeller, token: str | None = None, names: Sequence[str] = LOOPBACK_NAMES
) -> FastAPI:
    """Without a token it answers only to `names`, so that no web page can reach it by its own."""
    app = FastAPI(
        title="slotsmith",
        summary="Labels the intent and the slots of user turns.",
        version=version("slotsmith"),
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    # The stock pages load their scripts from other hosts, and send the document to a validator.
    patch_fastapi(app, swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None})
    app.include_router(
        _labelling(labeller), dependencies=[Depends(_token_check(token))] if token else []
    )
    app.add_middleware(_reading_json)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    if not token:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)

    @app.get("/health", summary="Whether the server is up")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(RequestValidationError)
    async def refuse(request: Request, error: RequestValidationError) -> JSONResponse:
        # Without the input, which may be huge or not even valid text.
        problems = [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]
        return JSONResponse({"detail": problems[:20]}, 422)

    return app


def _reading_json(app: ASGIApp) -> ASGIApp:
    """Every body is JSON whatever it is declared as, since Rasa's clients rely on that."""

    async def declare(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        await app(scope, receive, send)

    return declare


def _token_check(token: str) -> Callable[..., Awaitable[None]]:
    async def check(
        header: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
        query: Annotated[str | None, Depends(APIKeyQuery(name="token", auto_error=False))],
    ) -> None:
        given = header.credentials if header else query or ""
        if not compare_digest(given.encode(), token.encode()):
            advice = "Send the token as 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    return check


def _labelling(labeller: Labeller) -> APIRouter:
    router = APIRouter()

    def labelled(turns: Sequence[Said]) -> list[Labelled]:
        labellings = labeller.label([Utterance(turn.text, turn.context or "") for turn in turns])
        return [
            Labelled(
                text=turn.text,
                intent=intent,
                intent_confidence=confidence,
                intent_source=source,
                spans=[Mention(**mention_record(turn.text, span)) for span in spans or ()],
            )
            for turn, (spans, intent, confidence, source) in zip(turns, labellings, strict=True)
        ]

    # One turn takes less time than handing it to a thread would.
    @router.post("/label", summary="Label one turn")
    async def label(turn: Said) -> Labelled:
        return labelled([turn])[0]

    @router.post("/label/batch", summary="Label many turns")
    def label_batch(batch: Batch) -> LabelledBatch:
        return LabelledBatch(turns=labelled(batch.turns))

    @router.post("/model/parse", summary="Label one turn, as a Rasa server would")
    async def parse(message: RasaMessage) -> RasaParse:
        (found,) = labelled([Said(text=message.text)])
        intent = RasaIntent(name=found.intent, confidence=found.intent_confidence or 0.0)
        entities = [
            RasaEntity(
                entity=span.slot,
                start=span.start,
                end=span.end,
                value=span.value or span.text,
                confidence_entity=span.confidence,
            )
            for span in found.spans
        ]
        ranking = [intent] if found.intent else []
        return RasaParse(text=found.text, intent=intent, entities=entities, intent_ranking=ranking)

    @router.get("/schema", summary="List the intents and slots")
    async def schema() -> Schema:
        return Schema(intents=labeller.intents(), slots=labeller.slots())

    return router
