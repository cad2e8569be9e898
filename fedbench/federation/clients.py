"""The values of `client.kind`: what a client does with its turn."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from fedbench.core.errors import InputError
from fedbench.core.kinds import Registry, subclass_of

if TYPE_CHECKING:
    from torch import Tensor, nn

HOOKS = ("receive", "loss", "send")


class Client:
    """The client's half of training in rounds: `client.kind=file.py:Class`.

    A subclass has any of `private`, `receive`, `loss` and `send`. Its constructor's arguments are its
    keys in the study. Each client has its own instance for the whole run, so attributes are its state.
    With any of the three methods, the client trains in PyTorch, whose generator is seeded for each run and
    client, in the constructor too. Only `model`'s parameters are trained. An error fails that run alone.

    `model` is the client's `torch.nn.Module`. A built-in network is a `Sequential` of `hidden1`, `relu1`,
    `dropout1`, ..., `output`, so `model[:-1](x)` is the last hidden layer's values.

    Attributes:
        private: The names of layers that never leave the client, such as `["output"]`. A name covers
            all that lies under it: `output.kernel` and `output.bias`. Each client then has its own model.

    Example:
        >>> class Focal(Client):
        ...     def loss(self, model, x, y):
        ...         log_p = model(x).log_softmax(1)[range(len(y)), y]
        ...         return -((1 - log_p.exp()) ** 2) * log_p
    """

    private: Sequence[str] = ()

    def receive(self, model: "nn.Module", x: "Tensor", y: "Tensor", arrays: "Mapping[str, Tensor]") -> None:
        """Called before each turn's training, without dropout or gradients.

        Args:
            model: With the downloaded weights and the private layers. Training starts from what it then holds.
            x: All the client's training rows: float32, shape (rows, features).
            y: Their class numbers: int64, shape (rows,).
            arrays: What the strategy's `arrays_for` returned, as tensors by name.
        """

    def loss(self, model: "nn.Module", x: "Tensor", y: "Tensor") -> "Tensor":
        """Each row's loss, in place of the model's own.

        fedbench weights the rows by `train.class_weight`, takes the mean, and adds L2 and the proximal term.

        Args:
            model: In training mode.
            x: One batch: float32, shape (rows, features).
            y: Its class numbers: int64, shape (rows,).

        Returns:
            A tensor of shape (rows,). Any other shape fails the run.
        """
        raise NotImplementedError

    def send(self, model: "nn.Module", x: "Tensor", y: "Tensor") -> Mapping[str, Any]:
        """Called after each turn's training, without dropout or gradients.

        Args:
            model: With the trained weights. The update is made from what it then holds.
            x: All the client's training rows: float32, shape (rows, features).
            y: Their class numbers: int64, shape (rows,).

        Returns:
            Tensors, arrays or numbers by name, for `Update.arrays`. They count in `bytes_up`, uncompressed.
            Anything else fails the run.
        """
        return {}


def overrides(client: Client, hook: str) -> bool:
    return getattr(type(client), hook) is not getattr(Client, hook)


def uses_torch(client: Client) -> bool:
    return any(overrides(client, hook) for hook in HOOKS)


def private_layers(client: Client) -> tuple[str, ...]:
    names = [client.private] if isinstance(client.private, str) else client.private
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
        raise InputError(f"A client's `private` must list layers' names, such as ['output'], but is {names!r}.")
    return tuple(names)


def check_members(client: Client) -> None:
    """A misspelt method, or a strategy in the wrong place, would otherwise train as the default client."""
    defined = {name for cls in type(client).__mro__ if cls is not Client for name in vars(cls)} | vars(client).keys()
    absent = [name for name in ("private", *HOOKS) if name not in defined]
    for name in sorted(set(dir(type(client))) - set(dir(Client))):
        for meant in get_close_matches(name, absent, n=1, cutoff=0.8):
            raise InputError(f"{type(client).__name__} has `{name}` but no `{meant}`. Correct it, or rename it.")
    if type(client) is not Client and not (uses_torch(client) or client.private or "private" in vars(client)):
        raise InputError(f"{type(client).__name__} needs `private`, `receive`, `loss` or `send` to be a Client.")


CLIENTS = Registry[Client]("client", {"default": Client}, subclass_of(Client))
