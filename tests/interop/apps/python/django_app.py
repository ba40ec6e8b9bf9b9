"""A depot in Django REST framework. drf-spectacular, as it comes, serves its document at /schema."""

from wsgiref.simple_server import make_server

import django
from django.conf import settings

settings.configure(
    SECRET_KEY="only-for-this-test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    REST_FRAMEWORK={
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

# These read the settings when they are imported.
from django.core.wsgi import get_wsgi_application
from django.urls import path
from drf_spectacular.views import SpectacularAPIView
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.response import Response

crate = {"wood": "oak", "slats": 3, "note": "fragile"}


class ScanSerializer(serializers.Serializer):
    scan = serializers.FileField()
    label = serializers.CharField()


class CrateSerializer(serializers.Serializer):
    wood = serializers.CharField()
    slats = serializers.IntegerField()
    note = serializers.CharField(allow_null=True)
    photo = serializers.FileField(required=False)


class FileSerializer(serializers.Serializer):
    path = serializers.CharField()


class Scans(GenericAPIView):
    serializer_class = ScanSerializer

    def post(self, request):
        form = self.get_serializer(data=request.data)
        form.is_valid(raise_exception=True)
        scan, label = form.validated_data["scan"], form.validated_data["label"]
        return Response({"label": label, "filename": scan.name, "hex": scan.read().hex()})


class Crates(GenericAPIView):
    serializer_class = CrateSerializer

    def patch(self, request, id):
        form = self.get_serializer(data=request.data, partial=True)
        form.is_valid(raise_exception=True)
        crate.update(form.validated_data)
        return Response(crate)


class Files(GenericAPIView):
    serializer_class = FileSerializer

    def get(self, request, path):
        return Response({"path": path})


urlpatterns = [
    path("schema", SpectacularAPIView.as_view()),
    path("scans", Scans.as_view()),
    path("crates/<int:id>", Crates.as_view()),
    path("files/<path:path>", Files.as_view()),
]

with make_server("127.0.0.1", 0, get_wsgi_application()) as server:
    print(f"Listening on port {server.server_port}", flush=True)
    server.serve_forever()
