"""Writes or reads a topic with confluent-kafka's serializers, in the first or the second version of an order.

The second has lost `gone` and gained `added`. Usage: peer.py write|read|guid FORMAT BROKER REGISTRY TOPIC SCHEMA_FILE
"""

import json
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

verb, kind, broker, url, topic, path = sys.argv[1:]
client, text = SchemaRegistryClient({"url": url}), Path(path).read_text()
settings = {"subject.name.strategy.type": "TOPIC"}


def protobuf_class():
    """That of the first version, as protoc would make it."""
    file = descriptor_pb2.FileDescriptorProto(name="order.proto", package="shop", syntax="proto3")
    file.message_type.add(name="Other")
    message = file.message_type.add(name="Order")
    message.field.add(name="n", number=1, type=descriptor_pb2.FieldDescriptorProto.TYPE_INT64, label=1)
    message.field.add(name="gone", number=2, type=descriptor_pb2.FieldDescriptorProto.TYPE_STRING, label=1)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))


def write():
    order = {"n": 2**53 + 1, "gone": "é"}
    if verb == "guid":
        settings["schema.id.serializer"] = header_schema_id_serializer
    if kind == "avro":
        at = datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)
        order |= {"price": Decimal("-128.00"), "at": at, "day": date(2026, 3, 4), "maybe": [None, 1.5]}
        serializer = AvroSerializer(client, text, conf=settings)
    elif kind == "json":
        serializer = JSONSerializer(text, client, conf=settings)
    else:
        order = protobuf_class()(**order)
        serializer = ProtobufSerializer(type(order), client, settings)
    context = SerializationContext(topic, MessageField.VALUE, [])
    producer = Producer({"bootstrap.servers": broker})
    producer.list_topics(topic, timeout=60)
    producer.produce(topic, serializer(order, context), headers=context.headers)
    sys.exit(producer.flush(60))


def read():
    consumer = Consumer({"bootstrap.servers": broker, "group.id": topic, "enable.auto.commit": False})
    consumer.list_topics(topic, timeout=60)
    consumer.assign([TopicPartition(topic, 0, 1)])
    value, context = consumer.poll(60).value(), SerializationContext(topic, MessageField.VALUE)
    if kind == "protobuf":
        order = json_format.MessageToDict(ProtobufDeserializer(protobuf_class(), settings)(value, context))
    elif kind == "avro":
        order = AvroDeserializer(client, text, conf=settings)(value, context)
    else:
        order = JSONDeserializer(text, schema_registry_client=client, conf=settings)(value, context)
    print(json.dumps(order, default=str))


if verb == "read":
    read()
else:
    write()
