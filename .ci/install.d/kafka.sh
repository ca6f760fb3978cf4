# Apache Kafka's broker and what it depends on. The tests look in the cache for it. Sourced by .ci/run.
maven_install kafka-4.1.0 <<'POM'
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>4.1.0</version></dependency>
  </dependencies>
POM
