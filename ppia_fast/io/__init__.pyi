from .cohort import Cohort as Cohort
from .edges import edge_columns as edge_columns
from .gene_lists import read_gene_list as read_gene_list
from .gene_lists import read_gene_names as read_gene_names
from .gene_maps import GeneMap as GeneMap
from .gene_maps import read_gene_maps as read_gene_maps
from .loading import load_cohort as load_cohort
from .source import Source as Source
