"""The shop's own API, on its own defaults."""

from rest_framework import generics, serializers

from shop.models import Order


class OrderSerializer(serializers.ModelSerializer):
    class Meta:
        model = Order
        fields = ["item"]


class Orders(generics.ListAPIView):
    queryset = Order.objects.order_by("pk")
    serializer_class = OrderSerializer
