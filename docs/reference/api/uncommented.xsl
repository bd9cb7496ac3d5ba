<?xml version="1.0"?>
<!-- Given Doxygen's index.xml, prints a line for each public name that has no comment or is in no topic. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>

  <xsl:template match="/">
    <xsl:for-each select="*/compound[@kind != 'dir' and @kind != 'page' and name != 'std']">
      <xsl:for-each select="document(concat(@refid, '.xml'), .)/*/compounddef[not(@prot = 'private')]">
        <xsl:apply-templates select="self::*[@kind != 'file'] | sectiondef/memberdef[@prot != 'private'] |
                                     sectiondef/memberdef[@prot != 'private']/enumvalue"/>
      </xsl:for-each>
    </xsl:for-each>
  </xsl:template>

  <xsl:template match="compounddef[@kind = 'group']">
    <xsl:if test="starts-with(translate(title, 'T', 't'), compoundname)">
      <xsl:value-of select="concat('the topic ', compoundname, ' is not defined in topics.dox&#10;')"/>
    </xsl:if>
  </xsl:template>

  <xsl:template match="*">
    <xsl:variable name="place" select="ancestor-or-self::*[location][1]/location"/>
    <xsl:variable name="entry" select="concat($place/@file, ':', $place/@line, ': ', compoundname, name)"/>
    <xsl:choose>
      <xsl:when test="not(normalize-space(concat(briefdescription, detaileddescription)))">
        <xsl:value-of select="concat($entry, ' has no comment&#10;')"/>
      </xsl:when>
      <!-- Only the page of a topic says which header declares a function. -->
      <xsl:when test="self::memberdef[../../@kind = 'namespace' and not(starts-with(@id, 'group_'))]">
        <xsl:value-of select="concat($entry, ' is in no topic: its header needs a line /// @addtogroup TOPIC&#10;')"/>
      </xsl:when>
    </xsl:choose>
  </xsl:template>
</xsl:stylesheet>
