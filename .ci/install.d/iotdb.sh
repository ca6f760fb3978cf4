# Apache IoTDB's two servers and what they depend on, from Maven Central. The tests look in this folder. Sourced by .ci/run.
iotdb="${XDG_CACHE_HOME:-$HOME/.cache}/wakeline/iotdb-2.0.12"
if [ ! -d "$iotdb/lib" ]; then
    command -v mvn >/dev/null || apt_install openjdk-17-jre-headless maven
    mkdir -p "$iotdb"
    # The parent settles the versions of the libraries as IoTDB's own distribution has them.
    cat >"$iotdb/pom.xml" <<'POM'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>wakeline</groupId><artifactId>iotdb</artifactId><version>1</version>
  <dependencyManagement><dependencies>
    <dependency>
      <groupId>org.apache.iotdb</groupId><artifactId>iotdb-parent</artifactId><version>2.0.12</version>
      <type>pom</type><scope>import</scope>
    </dependency>
  </dependencies></dependencyManagement>
  <dependencies>
    <dependency><groupId>org.apache.iotdb</groupId><artifactId>iotdb-server</artifactId><version>2.0.12</version></dependency>
    <dependency><groupId>org.apache.iotdb</groupId><artifactId>iotdb-confignode</artifactId><version>2.0.12</version></dependency>
  </dependencies>
</project>
POM
    mvn --quiet --batch-mode --file "$iotdb/pom.xml" dependency:copy-dependencies -DoutputDirectory="$iotdb/partial"
    mv "$iotdb/partial" "$iotdb/lib"
fi
