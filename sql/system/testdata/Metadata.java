import java.sql.*;
import java.util.*;

/** Prints what the JDBC driver makes of shop.sql, at the URL that it is given. */
public class Metadata {
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0], "postgres", "")) {
            DatabaseMetaData meta = connection.getMetaData();
            for (String schema : List.of("public", "shop")) {
                print(meta.getTables(null, schema, "%", null));
                print(meta.getColumns(null, schema, "%", "%"));
                print(meta.getTablePrivileges(null, schema, "%"));
            }
            print(meta.getPrimaryKeys(null, "public", "Visits"));
            print(meta.getImportedKeys(null, "public", "Visits"));
            print(meta.getExportedKeys(null, "shop", "people"));
            print(meta.getIndexInfo(null, "public", "Visits", false, true), "CARDINALITY", "PAGES");
            print(meta.getBestRowIdentifier(null, "shop", "people", 0, true));
            print(meta.getColumnPrivileges(null, "public", "Visits", "note"));
            print(meta.getFunctions(null, "shop", "%"), "FUNCTION_CAT", "SPECIFIC_NAME");
            print(meta.getFunctionColumns(null, "shop", "tax", "%"), "SPECIFIC_NAME");

            // The driver moves to a named statement and binary results on the fifth run.
            PreparedStatement query = connection.prepareStatement("SELECT id, name, score, moods, shop.tax(score) FROM shop.people WHERE id = ?");
            for (int run = 0; run < 7; run++) {
                query.setInt(1, 10);
                print(query.executeQuery());
            }
            ResultSetMetaData columns = query.getMetaData();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                System.out.println(List.of(columns.getColumnTypeName(i), columns.getTableName(i), columns.isNullable(i), columns.isAutoIncrement(i)));
            }
        }
    }

    /** Leaves out the columns that depend on OIDs, the database's name or how rows are stored. */
    static void print(ResultSet rows, String... unlike) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        List<String> lines = new ArrayList<>();
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|");
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                if (!List.of(unlike).contains(columns.getColumnLabel(i).toUpperCase())) {
                    line.add(rows.getString(i));
                }
            }
            lines.add(line.toString());
        }
        lines.stream().sorted().forEach(System.out::println);
    }
}
