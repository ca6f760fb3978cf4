# Apache IoTDB's two servers and what they depend on. The tests look in the cache for them. Sourced by .ci/run.
# The parent settles the versions of the libraries as IoTDB's own distribution has them.
maven_install iotdb-2.0.12 <<'POM'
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
POM
