"""What the shop's DRF and drf-spectacular settings name."""

from rest_framework import renderers, response


class WrappingRenderer(renderers.JSONRenderer):
    def render(self, data, *arguments, **options):
        return super().render({"shop": data}, *arguments, **options)


def teapot(error, context):
    return response.Response("refused", status=418)


def stamp(result, **_):
    return {**result, "x-shop": True}
