<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- The S3 client of the Hadoop that Hive 3.1 has. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>skep</groupId>
  <artifactId>s3a</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-aws</artifactId>
      <version>3.1.0</version>
    </dependency>
  </dependencies>
</project>
