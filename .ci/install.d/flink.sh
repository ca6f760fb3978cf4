# Java for Flink, and Flink's plugin for checkpoints in S3. Sourced by .ci/run.
command -v java >/dev/null || apt_install openjdk-17-jre-headless
command -v mvn >/dev/null || apt_install maven
apt_install procps
export FLINK_PLUGINS_DIR="$cache/flink-plugins"
if [ ! -f "$FLINK_PLUGINS_DIR/s3/flink-s3-fs-presto-2.3.0.jar" ]; then
    mvn --quiet --batch-mode dependency:copy \
        -Dartifact=org.apache.flink:flink-s3-fs-presto:2.3.0 -DoutputDirectory="$FLINK_PLUGINS_DIR/s3"
fi
