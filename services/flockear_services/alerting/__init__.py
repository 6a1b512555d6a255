"""The service that counts coughs, judges spikes and exports both to Prometheus."""
