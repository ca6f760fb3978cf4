"""MQTT at QoS 1, through paho."""
