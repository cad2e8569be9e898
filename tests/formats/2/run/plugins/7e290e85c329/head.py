from fedbench import Client


class Head(Client):
    private = ("output",)
