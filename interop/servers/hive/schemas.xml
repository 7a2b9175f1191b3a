<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- No jar holds the scripts that make a metastore's database. This archive has them for every version. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>skep</groupId>
  <artifactId>schemas</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId>
      <artifactId>hive-standalone-metastore-server</artifactId>
      <version>4.0.1</version>
      <type>tar.gz</type>
      <classifier>bin</classifier>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
