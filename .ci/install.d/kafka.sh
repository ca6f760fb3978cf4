# Apache Kafka's broker and what it depends on, from Maven Central. The tests look in this folder. Sourced by .ci/run.
kafka="${XDG_CACHE_HOME:-$HOME/.cache}/wakeline/kafka-4.1.0"
if [ ! -d "$kafka/lib" ]; then
    command -v mvn >/dev/null || apt_install openjdk-17-jre-headless maven
    mkdir -p "$kafka"
    cat >"$kafka/pom.xml" <<'POM'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>wakeline</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>4.1.0</version></dependency>
  </dependencies>
</project>
POM
    mvn --quiet --batch-mode --file "$kafka/pom.xml" dependency:copy-dependencies -DoutputDirectory="$kafka/partial"
    mv "$kafka/partial" "$kafka/lib"
fi
