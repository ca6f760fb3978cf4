sources:
  ais: kafka://kafka:9092/ais?group=harbour
streams:
  stops:
    from: ais
    steps: [tracks, {stops: {radius: 100m, lasting: 10min}}]
    to: kafka://kafka:9092/stops
