# Uses ActiveRecord as Rails does: it migrates, dumps schema.rb, loads that again, inserts fixtures, and queries.
require "active_record"
require "active_record/fixtures"
require "tmpdir"

ActiveRecord::Base.establish_connection(ENV.fetch("DATABASE_URL"))
ActiveRecord::Migration.verbose = false

MIGRATION = <<~RUBY
  class CreateLibrary < ActiveRecord::Migration[6.1]
    def change
      %w[pgcrypto citext hstore].each { |name| enable_extension name }
      create_table :authors, id: :uuid, comment: "Who writes" do |t|
        t.citext :name, null: false, index: { unique: true }
        t.inet :address
        t.hstore :labels, default: {}
        t.timestamps
      end
      create_table :books do |t|
        t.references :author, type: :uuid, foreign_key: { on_delete: :cascade }
        t.string :name, limit: 80, comment: "As printed"
        t.decimal :price, precision: 8, scale: 2, default: 1.5
        t.text :tags, array: true, default: [], index: { using: :gin }
        t.jsonb :details, default: {}
        t.daterange :loan
        t.interval :reading_time
        t.check_constraint "price >= 0", name: "price_is_positive"
      end
      rename_column :books, :name, :title
      change_column_null :books, :title, false
      add_index :books, :title, unique: true
      up_only { add_index :books, "lower(title)", where: "price > 0", name: "books_for_sale" }
    end
  end
RUBY

FIXTURES = {
  authors: { "emile" => { "name" => "Émile", "address" => "192.0.2.1", "labels" => { "era" => "19" } } },
  books: (1..3).to_h do |n|
    ["volume#{n}", { "author" => "emile", "title" => "Volume #{n}", "tags" => ["v#{n}"], "details" => { "year" => 1870 + n } }]
  end
}

class Author < ActiveRecord::Base
  has_many :books
end

class Book < ActiveRecord::Base
  belongs_to :author
  attribute :reading_time, :interval
end

def connection = ActiveRecord::Base.connection

def schema = ActiveRecord::SchemaDumper.dump(connection, StringIO.new).string.gsub(/^#.*\n/, "")

def query
  author = Author.find_by!(name: "éMILE")
  p author.address.to_s, author.labels, author.books.order(:title).pluck(:title, :tags, :details)
  Book.upsert_all([{ title: "Volume 2", price: 9 }, { title: "Volume 4", price: 4 }], unique_by: :title)
  Book.find_by!(title: "Volume 1").with_lock do
    Book.where("tags @> ?", "{v1}").first.update!(loan: Date.new(2024, 1, 1)..Date.new(2024, 1, 9), reading_time: 3.hours)
    Book.transaction(requires_new: true) { Book.delete_all and raise ActiveRecord::Rollback }
  end
  p Book.where.not(loan: nil).pluck(:loan, :reading_time).flatten.map(&:to_s), Book.sum(:price).to_s
  p Author.eager_load(:books).where("details->>'year' > '1871'").limit(1).map { |found| found.books.size }
  p((Author.create!(name: "ÉMILE") rescue $!.class))
  author.destroy!
  p Book.pluck(:title)
end

Dir.mktmpdir do |folder|
  File.write("#{folder}/1_create_library.rb", MIGRATION)
  migrations = ActiveRecord::MigrationContext.new(folder, ActiveRecord::SchemaMigration)
  migrations.migrate
  puts dumped = schema
  migrations.rollback
  p connection.tables.sort
  File.write("#{folder}/schema.rb", dumped)
  load "#{folder}/schema.rb"
  raise "the loaded schema dumps otherwise:\n#{schema}" if schema.sub(/version: \d+/, "") != dumped.sub(/version: \d+/, "")

  FIXTURES.each { |table, rows| File.write("#{folder}/#{table}.yml", rows.to_yaml) }
  ActiveRecord::FixtureSet.create_fixtures(folder, %w[books authors], "books" => Book, "authors" => Author)
  query
  connection.truncate_tables(*connection.tables)
end
