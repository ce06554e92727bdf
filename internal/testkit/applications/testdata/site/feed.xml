<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Water</title>
    <link>/</link>
    <item>
      <title>The river rises</title>
      <link>/rises</link>
      <category>spring</category>
      <pubDate>Mon, 01 Apr 2024 09:00:00 GMT</pubDate>
      <description>Melting snow has &lt;b&gt;flooded&lt;/b&gt; the meadows.</description>
    </item>
    <item>
      <title>Ice melts early</title>
      <link>/ice</link>
      <pubDate>Tue, 02 Apr 2024 09:00:00 GMT</pubDate>
      <description>Two rivers are open.</description>
      <enclosure url="/ice.mp3" length="1000" type="audio/mpeg"/>
    </item>
    <item>
      <title>The café reopens</title>
      <link>/cafe</link>
      <pubDate>Wed, 03 Apr 2024 09:00:00 GMT</pubDate>
      <description>Its cellar is dry again.</description>
    </item>
  </channel>
</rss>
